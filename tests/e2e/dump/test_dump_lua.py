import pytest
from dumping import (
    PROGRAMS,
    assert_survives_tears,
    check_dump,
    eventually,
    functions,
    line_of,
    started,
)
from harness import LUAJITS, LUAS, VMSCOPE, WITHOUT_PERF, execute

HUNG = PROGRAMS / "hung.lua"
RUNTIMES = LUAS | {"5.2": "/usr/bin/lua5.2"} | LUAJITS
CALLERS = [
    "shop:serve",
    "pcall",
    "inner",
    "(wrapped coroutine)",
    "outer",
    "coroutine.resume",
    "(main chunk)",
]


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_thread_has_the_coroutines_that_it_is_in_and_suspended_ones_follow(name):
    def check(dump):
        thread, *others = dump.stacks
        assert functions(thread) == ["io.read", *CALLERS]
        assert thread["waits_for"] and "input from descriptor 0" in thread["waits_for"]["what"]
        assert [frame["line"] for frame in thread["frames"] if frame["file"] == str(HUNG)] == [
            line_of(HUNG, text) for text in ("io.read", "pcall", "wrap(inner)", "create(outer)")
        ]
        assert [(each["state"], functions(each)) for each in others] == [
            ("suspended", ["coroutine.yield", "shop.park", "customer"])
        ] * 3
        assert not thread["caveat"] and not dump.facts["notes"]

    with started(RUNTIMES[name], HUNG) as process:
        check_dump(process.pid, check)
        assert_survives_tears(process.pid, rounds=12)


@pytest.mark.parametrize("name", ["5.4", "openresty"])
def test_an_endless_loop_is_found(name):
    def check(dump):
        thread = dump.stacks[0]
        assert functions(thread) in (["spin", *CALLERS], ["step", "spin", *CALLERS])
        assert thread["state"] == "running"

    with started(RUNTIMES[name], HUNG, "spin") as process:
        check_dump(process.pid, check)


def test_without_its_registers_the_interpreter_of_luajit_says_what_is_in_doubt():
    with started(LUAJITS["debian"], "-joff", HUNG, "spin") as process:

        def check():
            text = execute(WITHOUT_PERF, VMSCOPE, "dump", process.pid).stdout
            assert "    pcall (native)\n" in text and "registers are unknown" in text

        eventually(check)


def test_a_call_through_the_ffi_is_named():
    program = """
        local ffi = require "ffi"
        ffi.cdef "int pause(void);"
        print() io.stdout:flush()
        ffi.C.pause()
    """

    def check(dump):
        assert functions(dump.stacks[0]) == ["pause", "(main chunk)"]

    with started(LUAJITS["debian"], "-e", program) as process:
        check_dump(process.pid, check)


def test_a_very_deep_stack_is_cut_and_says_so(tmp_path):
    script = tmp_path / "deep.lua"
    script.write_text(
        """local function down(n)
            if n == 0 then print() io.stdout:flush() io.read() else down(n - 1) end
        end
        down(30000)"""
    )

    def check():
        text = execute(VMSCOPE, "dump", process.pid).stdout
        assert "deep.lua:2), 19999 times\n    [frames past 20,000 are left out]" in text

    with started(LUAS["5.4"], script) as process:
        eventually(check)


def test_a_luajit_stack_that_is_gone_is_given_up_and_the_others_are_read():
    # The two words are the coroutine's base and the end of its stack, as a torn read may give them.
    program = """
        local ffi = require "ffi"
        collectgarbage("stop")
        local parked = coroutine.create(coroutine.yield)
        coroutine.resume(parked)
        local words = ffi.cast("uint64_t *", tonumber(tostring(parked):match("0x%x+")))
        words[4], words[6] = 2 ^ 48, 2 ^ 48
        local sound = coroutine.create(function() coroutine.yield() end)
        coroutine.resume(sound)
        print() io.stdout:flush()
        io.read()
    """
    with started(LUAJITS["debian"], "-e", program) as process:
        text = execute(VMSCOPE, "dump", process.pid, timeout=20).stdout
    assert "coroutine.yield (native)" in text
