import os

import pytest
from harness import ROOT, WITHOUT_PERF, assert_shares_agree
from lua_runtimes import DEFAULT, EVERY_LUA, STOCK, by_function, on, printed_numbers, with_prelude

both_ways = pytest.mark.parametrize("features", ["calls", "samples"])


@pytest.mark.statistical
@both_ways
def test_sleep_gains_wall_time_and_no_cpu_time(lua, features):
    profile = lua.record(
        with_prelude("""
            local function sleeper() t.sleep(0.2) end
            burn(0.06)
            local start = t.wall()
            coroutine.wrap(sleeper)()
            print(t.wall() - start)
            burn(0.06)
        """),
        features,
    )
    [slept] = printed_numbers(profile)
    assert profile.of("sleeper", "total_ns") == pytest.approx(slept * 1e9, rel=0.4)
    assert profile.of("testlib.sleep", "self_ns") > 100e6
    cpu = by_function(profile, "total_cpu_ns")
    assert cpu["sleeper"] < 50e6 < cpu["burn"]


@pytest.mark.statistical
@on("5.4", "luajit_debian")
def test_a_wait_keeps_the_time_in_which_no_tick_came(lua):
    profile = lua.record(
        with_prelude("""
            local stall = "sleep 0.1; kill -STOP $PPID; sleep 0.3; kill -CONT $PPID"
            for _ = 1, 4 do os.execute(stall) burn(0.02) end
        """),
        "samples",
    )
    assert profile.of("os.execute", "self_ns") > 2 * 4 * 100e6


@pytest.mark.statistical
def test_short_functions_keep_their_samples_however_they_end(any_lua):
    work = "x = (x * 3 + 1) % 1021 " * 30
    profile = any_lua.record(
        f"""
        if jit then jit.off() end
        local function returning(x) {work} return x end
        local function tail_calling(x) {work} return returning(x) end
        local function called_back() local x = 1 {work} end
        local function yielding(x) while true do {work} coroutine.yield() end end
        local resume = coroutine.wrap(yielding)
        local function looping(x)
          for _ = 1, 5000 do {work} tail_calling(x) string.gsub("a", ".", called_back) resume(x) end
        end
        while os.clock() < 0.3 do looping(1) end
        """,
        DEFAULT,
    )
    samples = by_function(profile, "samples")
    names = ("returning", "tail_calling", "called_back", "yielding", "looping")
    counts = [samples.get(name, 0) for name in names]
    assert min(counts) > sum(counts) / 20, counts


@pytest.mark.statistical
@both_ways
def test_a_long_native_call_keeps_its_time(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            local function next_up() for _ = 1, 1000 do end end
            t.spin(0.2)
            next_up()
        """),
        features,
    )
    cpu = by_function(profile, "self_cpu_ns")
    assert cpu["testlib.spin"] > 120e6
    assert cpu.get("next_up", 0) < 50e6


@pytest.mark.statistical
def test_sampled_shares_are_within_three_points_inside_coroutines_too(lua):
    profile = lua.record(
        with_prelude("""
            local function small() burn(0.075) end
            local function medium() burn(0.15) end
            local function large() burn(0.1375) coroutine.yield() burn(0.1375) end
            local outer = coroutine.create(function()
              local inner = coroutine.wrap(large)
              inner() medium() inner()
            end)
            small()
            assert(coroutine.resume(outer))
        """),
        "samples",
    )
    cpu = by_function(profile, "total_cpu_ns")
    shares = [cpu[name] / cpu["burn"] for name in ("small", "medium", "large")]
    assert cpu["coroutine.resume"] >= cpu["medium"] + cpu["large"]
    assert shares == pytest.approx([0.15, 0.30, 0.55], abs=0.03)


@pytest.mark.statistical
@pytest.mark.parametrize("features", [DEFAULT, "calls"])
def test_samples_find_the_hot_line(lua, features):
    profile = lua.record("""
        local function work()
          local x = 0
          for i = 1, 100000 do x = x + i % 7 end -- hot
          return x
        end
        while os.clock() < 0.2 do work() end
    """, features)  # fmt: skip
    hottest = profile.rows(
        "select function, site_line from lines where site_line > 0 order by self_ns desc limit 1"
    )
    assert hottest == [("work", lua.line_of("hot"))]


@pytest.mark.statistical
@on("5.1-public", "5.4-public")
def test_the_public_api_samples_too_and_keeps_blocked_time_from_what_runs_next(lua):
    profile = lua.record(with_prelude("t.sleep(0.15) coroutine.wrap(burn)(0.3)"), "samples")
    assert profile.of("burn", "total_cpu_ns") > 100e6
    assert profile.of("(unsampled)", "self_ns") > 50e6


@pytest.mark.statistical
@on("5.3", "5.4")
def test_samples_that_outlast_their_interval_let_the_program_finish(lua):
    profile = lua.record(
        with_prelude("""
            local function work() for _ = 1, 1e7 do end end
            local function dive(n)
              if n > 0 then dive(n - 1) return end
              local start = t.cpu()
              while t.cpu() < start + 0.3 do work() end
              print(t.cpu() - start)
            end
            dive(50000)
        """),
        *("samples", "--rate", "10000"),
    )
    [spent] = printed_numbers(profile)
    assert profile.of("work", "total_cpu_ns") == pytest.approx(spent * 1e9, rel=0.6)


@pytest.mark.statistical
def test_samples_inside_collections_and_finalisers_go_to_the_collector(lua):
    profile = lua.record(
        with_prelude("""
            local function slow() burn(0.05) end
            local function after() for _ = 1, 1000 do end end
            for _ = 1, 4 do
              if newproxy then getmetatable(newproxy(true)).__gc = slow
              else setmetatable({}, {__gc = slow}) end
              collectgarbage()
              after()
            end
        """),
        "samples",
    )
    cpu = by_function(profile, "self_cpu_ns")
    assert cpu["(gc)"] > 100e6
    assert cpu.get("after", 0) < 50e6


@pytest.mark.statistical
@on("5.4")
def test_the_hooks_cost_is_taken_out(lua):
    profile = lua.record("""
        local function tiny() end
        for _ = 1, 3000000 do tiny() end
    """)
    raw = profile.value("select sum(raw_self_ns) from functions where kind = 'script'")
    assert profile.value("select sum(self_ns) from functions where kind = 'script'") < 0.8 * raw


@pytest.mark.statistical
@on("5.1", "5.4")
def test_a_signal_starts_and_pauses_a_waiting_sampler(lua):
    profile = lua.record(
        with_prelude("""
            local vmscope = require "vmscope"
            local function toggle(expected)
              t.raise(12)
              repeat t.sleep(0.002) until vmscope.status() == expected
            end
            local function outside() burn(0.03) end
            local function inside() burn(0.12) end
            outside() toggle("recording") inside() toggle("paused") outside()
        """),
        *("samples", "--paused", "--signal", "USR2"),
    )
    cpu = by_function(profile, "total_cpu_ns")
    assert cpu["inside"] > 30e6 and "outside" not in cpu


MIXED = (ROOT / "bench/lua/mixed.lua").read_text()
ONE_CORE = ("taskset", "-c", str(min(os.sched_getaffinity(0))))


def shares_of(seconds):
    return {name: time / sum(seconds.values()) for name, time in seconds.items()}


def own_shares(run):
    return shares_of({name: float(time) for name, time in map(str.split, run.stdout.splitlines())})


def reported_shares(profile, names):
    cpu = by_function(profile, "total_cpu_ns")
    return shares_of({name: cpu.get(name, 0) for name in names})


# A shared machine changes the shares from run to run by more than the error that is allowed. So the
# run's own clock is the truth here, and bench/lua compares with unprofiled runs.
@pytest.mark.statistical
@pytest.mark.parametrize(
    "lua, through",
    [
        *((name, ()) for name in [*EVERY_LUA, "5.2"]),
        *((name, (*ONE_CORE, WITHOUT_PERF)) for name in [*STOCK, "5.2", "luajit_debian"]),
        ("5.4", ONE_CORE),
        ("5.4", (WITHOUT_PERF,)),
    ],
    indirect=["lua"],
    ids=lambda value: value if isinstance(value, str) else "-".join(map(os.path.basename, value)),
)
def test_mixed_work_has_its_true_shares_by_default(lua, through):
    seconds = "1.5" if WITHOUT_PERF in through else "0.7"

    def measure():
        profile = lua.record(MIXED, DEFAULT, arguments=[seconds], through=through)
        truth = own_shares(profile.run)
        assert len(truth) == 6
        return reported_shares(profile, truth), truth

    assert_shares_agree(measure, points=2)


# Here the run's own clock includes the hook, so the truth is that of unprofiled runs in between.
@pytest.mark.statistical
def test_mixed_work_is_within_five_points_with_calls(lua):
    def measure():
        truth = own_shares(lua.run(MIXED, ["0.3"]))
        return reported_shares(lua.record(MIXED, "calls", arguments=["0.5"]), truth), truth

    assert_shares_agree(measure, points=5)


@on("luajit_debian")
def test_luajits_times_with_calls_are_marked_as_distorted_even_without_the_jit(lua):
    lua.run("""
        jit.off()
        require("vmscope").start{record = "calls", output = "saved.vms"}
    """)
    assert lua.saved().value("select distorted from processes") == 1


@pytest.mark.statistical
@pytest.mark.parametrize("through", [(), ONE_CORE], ids=["any-core", "one-core"])
def test_short_work_between_sleeps_keeps_its_cpu_time(any_lua, through):
    profile = any_lua.record(
        with_prelude("""
            local function work() t.spin(0.0005) end
            local function rest() t.sleep(0.002) end
            for _ = 1, 200 do work() rest() end
        """),
        DEFAULT,
        through=through,
    )
    cpu, wall = by_function(profile, "total_cpu_ns"), by_function(profile, "total_ns")
    assert cpu["work"] > 80e6 and cpu.get("rest", 0) < 0.2 * cpu["work"]
    assert wall["rest"] > 300e6


@pytest.mark.statistical
@both_ways
def test_a_line_that_calls_a_slow_library_function_is_the_hottest(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            local function handle()
              for _ = 1, 30000 do end
              t.spin(0.004) -- slow
              for _ = 1, 30000 do end
            end
            for _ = 1, 25 do
              handle() -- outer
            end
        """),
        features,
    )
    hottest = "select site_line from lines where function = '{}' order by total_cpu_ns desc limit 1"
    assert profile.value(hottest.format("handle")) == any_lua.line_of("slow")
    assert profile.value(hottest.format("(main chunk)")) == any_lua.line_of("outer")


@pytest.mark.statistical
@on(*STOCK, "5.2")
def test_lines_of_plain_arithmetic_have_their_own_time(lua):
    step = "x = x * 0.5 + y "
    profile = lua.record(
        f"""
        local function work(x, y)
          for _ = 1, 20000 do
            {step * 5} -- light
            {step * 15} -- heavy
          end
        end
        while os.clock() < 0.5 do work(1, 2) end
        """,
        DEFAULT,
    )
    cpu = dict(profile.rows("select site_line, self_cpu_ns from lines where function = 'work'"))
    shares = shares_of(cpu)
    light, heavy = shares[lua.line_of("light")], shares[lua.line_of("heavy")]
    assert (light, heavy) == pytest.approx((0.25, 0.75), abs=0.12)


@pytest.mark.statistical
@pytest.mark.parametrize("features", [DEFAULT, "alloc"])
@on("5.1", "5.3", "5.4", "luajit_debian")
def test_a_callback_has_its_time_while_a_coroutine_holds_the_event_loop(lua, features):
    profile = lua.record(
        with_prelude("""
            local uv = require "luv"
            local function task() burn(0.1) end
            local function handler()
              for _ = 1, 100 do kept = {} end
              burn(0.1)
              coroutine.wrap(task)()
            end
            local function serve()
              local timer, late = uv.new_timer(), uv.new_timer()
              timer:start(1, 0, function()
                handler()
                uv.update_time()
                late:start(200, 0, function() timer:close() late:close() end)
              end)
              uv.run()
            end
            coroutine.wrap(serve)()
        """),
        features,
    )
    cpu = by_function(profile, "total_cpu_ns")
    assert (cpu["handler"], cpu["task"]) == pytest.approx((200e6, 100e6), rel=0.25)
    assert profile.of("luv.run", "self_ns") > 100e6
    if features:
        made = "select sum(count) from allocations where function = 'handler' and type = 'table'"
        assert profile.value(made) >= 100


@pytest.mark.statistical
def test_samples_find_a_coroutine_that_c_resumes(lua):
    profile = lua.record(
        with_prelude("""
            local function task() burn(0.1) end
            t.resume_each(coroutine.create(task))
        """),
        DEFAULT,
    )
    assert profile.of("task", "total_cpu_ns") > 70e6


@pytest.mark.statistical
@both_ways
def test_a_wait_that_never_ends_is_shown_with_its_line(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            local function stuck()
              t.pause() -- waits
            end
            os.execute("(sleep 0.5; kill -KILL $PPID) &")
            coroutine.wrap(stuck)()
        """),
        *(features, "--flush", "0.05"),
        status=None,
    )
    assert profile.of("testlib.pause", "self_ns") > 100e6
    waiting = "select distinct function, site_line from states where state != 'running'"
    assert ("stuck", any_lua.line_of("waits")) in profile.rows(waiting)
