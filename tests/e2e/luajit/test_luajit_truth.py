"""The default recording against programs that time themselves."""

import os

import pytest
from harness import WITHOUT_PERF, assert_shares_agree

MIXED_WORK = """
    package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
    local json, stringx = require "dkjson", require "pl.stringx"
    local text = ("the quick brown fox "):rep(400)
    local document = {}
    for i = 1, 50 do document[i] = {id = i, name = "item " .. i, tags = {"a", "b"}} end
    local function step(x) return x + 1 end
    jit.off(step)

    local function arithmetic() local x = 0 for i = 1, 1.5e6 do x = (x + i) % 1001 end end
    local function tiny_calls() local x = 0 for _ = 1, 1.5e6 do x = step(x) end end
    jit.off(tiny_calls)
    local function native_calls() for _ = 1, 200 do local _ = text:find("%d") end end
    local function allocation() local t = {} for i = 1, 3e5 do t[i % 64] = {i} end end
    local function patterns() for _ = 1, 50 do text:gsub("%w+", string.upper) end end
    local function libraries()
        for _ = 1, 20 do json.decode(json.encode(document)); stringx.split(text, " ") end
    end

    local kinds = {arithmetic, tiny_calls, native_calls, allocation, patterns, libraries}
    local spent = {0, 0, 0, 0, 0, 0}
    local function take_turns()
        for _ = 1, tonumber(os.getenv "ROUNDS") do
            for i, kind in ipairs(kinds) do
                local start = cpu()
                for _ = 1, 8 do kind() end
                spent[i] = spent[i] + cpu() - start
            end
        end
    end
    jit.off(take_turns)
    take_turns()
    print(unpack(spent))
"""
KINDS = ("arithmetic", "tiny_calls", "native_calls", "allocation", "patterns", "libraries")

routes = pytest.mark.parametrize("before", [(), (WITHOUT_PERF,)], ids=["perf", "timer"])
cores = pytest.mark.parametrize("core_count", [1, 2])


def on_cores(count):
    chosen = sorted(os.sched_getaffinity(0))[:count]
    return lambda: os.sched_setaffinity(0, chosen)


# A shared machine changes the shares from run to run by more than the error that is allowed. So the
# run's own clock is the truth here, and bench/lua compares with unprofiled runs.
@pytest.mark.statistical
@pytest.mark.parametrize(
    "before, core_count", [((), 1), ((WITHOUT_PERF,), 2)], ids=["perf-1", "timer-2"]
)
def test_each_kind_of_work_has_its_true_share(luajit, before, core_count):
    pinned = {"before": before, "preexec_fn": on_cores(core_count)}

    def measure():
        # The timer gives a quarter as many samples, and a busy machine makes their gaps uneven.
        profile = luajit.record(MIXED_WORK, env={"ROUNDS": "4" if before else "2"}, **pinned)
        truth = dict(zip(KINDS, map(float, profile.run.stdout.split()), strict=True))
        return {kind: profile.of(kind, "total_cpu_ns") for kind in KINDS}, truth

    assert_shares_agree(measure, points=2)


@pytest.mark.statistical
@routes
@cores
def test_work_between_sleeps_gets_its_cpu_time(luajit, before, core_count):
    program = """
        local function work()
            local stop = cpu() + 5e5
            repeat for _ = 1, 20000 do end until cpu() >= stop
        end
        jit.off(work)
        local function nap() ffi.C.poll(nil, 0, 3) end
        for _ = 1, 400 do work(); nap() end
    """
    profile = luajit.record(program, before=before, preexec_fn=on_cores(core_count))
    assert profile.of("work", "total_cpu_ns") == pytest.approx(2e8, rel=0.2)
    assert profile.of("nap", "total_cpu_ns") < 3e7
    assert profile.of("nap", "total_ns") > 1e9


@pytest.mark.statistical
def test_hundreds_of_short_coroutines_have_their_work_in_their_functions(luajit):
    program = """
        local function job()
            local stop = cpu() + 2e6
            repeat for _ = 1, 20000 do end until cpu() >= stop
        end
        for _ = 1, 200 do coroutine.wrap(job)() end
    """
    assert luajit.record(program).of("job", "total_cpu_ns") == pytest.approx(4e8, rel=0.1)


@pytest.mark.statistical
def test_a_callback_gets_its_time_while_a_coroutine_holds_the_event_loop(luajit):
    program = """
        package.cpath = "/usr/lib/x86_64-linux-gnu/lua/5.1/?.so"
        local uv = require "luv"
        local function handler() spin(0.2) end
        local function serve()
            local timer = uv.new_timer()
            timer:start(1, 0, function() handler(); timer:close() end)
            uv.run()
        end
        coroutine.wrap(serve)()
    """
    assert luajit.record(program).of("handler", "total_cpu_ns") == pytest.approx(2e8, rel=0.1)


@pytest.mark.statistical
@pytest.mark.parametrize("features", ["samples", "calls"])
def test_the_line_that_calls_a_slow_library_is_the_hottest(luajit, features):
    program = """
        package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
        local json = require "dkjson"
        local function view()
            for _ = 1, 6000 do
                local cheap = ("x"):rep(100):upper()
                local slow = json.decode('{"a": [1, 2, 3, {"b": "text"}], "c": 1.25e3}') -- slow
            end
        end
        view()
    """
    profile = luajit.record(program, "--record", features)
    [(line, time)] = profile.rows(
        "select site_line, total_cpu_ns from lines where function = 'view' order by 2 desc limit 1"
    )
    assert line == luajit.line("slow")
    assert time > 0.8 * profile.of("view", "total_cpu_ns")


@pytest.mark.statistical
def test_the_interpreters_helpers_and_built_ins_are_in_the_right_function_and_line(luajit):
    program = """
        jit.off()
        local sparse = {[1e6] = 1}
        local function powers() for i = 1, 1000 do local _ = 1.0001 ^ i end end -- powers
        local function sines() for i = 1, 1000 do local _ = math.sin(i) end end -- sines
        local function walks() for i = 1, 2000 do local _ = next(sparse) end end -- walks
        local function joins() for i = 1, 500 do local _ = "a" .. i end end -- joins
        local spent = {}
        for _, kind in ipairs {powers, sines, walks, joins} do
            local start = cpu()
            repeat for _ = 1, 20 do kind() end until cpu() > start + 1e8
        end
    """
    profile = luajit.record(program)
    for name in ("powers", "sines", "walks", "joins"):
        on_line = profile.value(
            f"select sum(total_cpu_ns) from lines where function = '{name}' "
            f"and site_line = {luajit.line(name)}"
        )
        assert on_line == pytest.approx(1e8, rel=0.1), name
    assert profile.of("math.sin", "self_cpu_ns") > 3e7
