"""What is particular to LuaJIT's hook. The tests of tests/e2e/lua run on LuaJIT too."""

import pytest
from harness import BUILD


def callers_of(profile, function):
    return dict(
        profile.rows(f"""
            select caller.function, sum(calls.calls) from edges calls
            join functions caller on caller.id = caller_id
            join functions callee on callee.id = callee_id
            where callee.function = '{function}' and calls.calls > 0 group by 1""")
    )


@pytest.mark.parametrize("prefix", ["", "jit.on()"])
def test_counts_are_exact_in_hot_loops_and_the_report_says_what_it_took(luajit, prefix):
    program = f"""
        print((jit.status())) {prefix}
        local function leaf(...) return ... end
        local function tail(x) return leaf(x) end
        for i = 1, 20000 do tail(i); math.floor("1.5"); math.floor(i) end
        table.sort({{2, 1}}, rawequal)
    """
    profile = luajit.record(program, "--record", "calls")
    assert profile.run.stdout == "false\n"
    assert "The JIT was turned off" in profile.run.stderr
    assert "Distorted" in profile.report()
    assert callers_of(profile, "leaf") == callers_of(profile, "tail") == {"(main chunk)": 20000}
    assert profile.of("math.floor") == 40000
    assert callers_of(profile, "rawequal") == {"table.sort": 1}
    assert profile.rows("select * from losses") == []
    assert profile.of("package.loaders[1]") == 1


def test_the_jit_is_back_after_a_recording_of_calls(luajit):
    program = """
        local vmscope = require "vmscope"
        vmscope.stop()
        print((jit.status()), debug.gethook())
    """
    assert luajit.record(program, "--record", "calls").run.stdout.split()[:2] == ["true", "nil"]


@pytest.mark.statistical
def test_time_after_a_c_function_has_returned_is_its_callers(luajit):
    program = """
        local function busy()
            type(1)
            for _ = 1, 1e7 do end
            pcall(function() end)
            for _ = 1, 1e7 do end
            pcall(error)
            for _ = 1, 1e7 do end
        end
        busy()
    """
    profile = luajit.record(program, "--record", "calls")
    assert profile.of("busy", "self_cpu_ns") > 0.85 * profile.of("busy", "total_cpu_ns")


def test_calls_after_errors_in_metamethods_and_coroutines_have_the_right_parent(luajit):
    program = """
        local function after() end
        local broken = setmetatable({}, {__index = function(_, key) return key.x.y end})
        local function deep(n) if n == 0 then return broken[1] end return (deep(n - 1)) end
        local function overflow() return 1 + overflow() end
        local function catcher()
            pcall(deep, 20); after()
            xpcall(deep, debug.traceback, 5); after()
            pcall(table.sort, {1, 2, 3}, deep); after()
            coroutine.resume(coroutine.create(deep), 5); after()
            pcall(coroutine.wrap(deep), 5); after()
            pcall(overflow); after()
        end
        catcher()
    """
    profile = luajit.record(program, "--record", "calls,samples,alloc")
    assert callers_of(profile, "after") == {"catcher": 6}


def test_a_callback_from_c_is_under_the_ffi_call(luajit):
    program = """
        ffi.cdef "void qsort(void *, size_t, size_t, int (*)(const int *, const int *));"
        local count = 0
        local function compare(a, b) count = count + 1 return a[0] - b[0] end
        ffi.C.qsort(ffi.new("int[4]", 4, 2, 3, 1), 4, 4, compare)
        print(count)
    """
    profile = luajit.record(program, "--record", "calls")
    assert callers_of(profile, "compare") == {"ffi.meta.__call": int(profile.run.stdout)}


def test_a_hook_of_the_program_is_reported_and_recording_goes_on_after_it(luajit):
    program = """
        local function work() end
        local lines = 0
        local function main()
            local hook, mask, count = debug.gethook()
            debug.sethook(function() lines = lines + 1 end, "l")
            work()
            debug.sethook(hook, mask, count)
            work()
        end
        main()
        print(lines)
    """
    profile = luajit.record(program, "--record", "calls")
    assert profile.run.stdout == luajit.run(program).stdout
    assert "set a hook of its own" in profile.run.stderr
    assert callers_of(profile, "work") == {"main": 1}


def test_a_hook_set_from_c_is_reported(luajit):
    program = 'require("testlib").set_c_hook(true) ffi.C.poll(nil, 0, 200)'
    env = {"LUA_CPATH": f"{BUILD}/tests/lua/5.1/?.so"}
    assert "lua_sethook" in luajit.record(program, "--record", "calls", env=env).run.stderr


@pytest.mark.parametrize("features", ["samples,jit", "calls,live,gc,types"])
@pytest.mark.parametrize(
    ("ending", "status"), [("error('late')", 1), ("os.exit(3)", 3), ("os.exit(4, true)", 4)]
)
def test_output_and_status_are_those_of_the_unprofiled_run(luajit, features, ending, status):
    program = f"spin(0.01) print(pcall(jit.attach)) print(pcall(debug.sethook, 1)) {ending}"
    plain = luajit.run(program, status=status)
    profile = luajit.record(program, "--quiet", "--record", features, status=status)
    assert profile.run.stdout == plain.stdout
    assert profile.run.stderr.split(" at 0x")[0] == plain.stderr.split(" at 0x")[0]
    assert profile.value("select ended_cleanly from processes") == 1


ON_ONE_LINE = (
    "local function a() return function() return {} end end "
    "local t = {function() return {} end, function() return {}, {} end} "
    "for _, each in ipairs {a(), t[1], t[1], t[2], t[2], t[2]} do pcall(each) end"
)


@pytest.mark.parametrize("features", ["calls,alloc", "alloc"])
def test_functions_on_one_line_are_told_apart(luajit, features):
    made = luajit.record(ON_ONE_LINE, "--record", features).rows(
        "select function, sum(count) from allocations "
        "where type = 'table' and function like '(anonymous%' group by 1 order by 1"
    )
    assert made == [("(anonymous 2)", 1), ("(anonymous 3)", 2), ("(anonymous 4)", 6)]
