import pytest
from lua_runtimes import by_function, on, printed_numbers, with_prelude

both_ways = pytest.mark.parametrize("features", ["calls", "samples"])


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


@on("5.4", "luajit_debian")
def test_a_wait_keeps_the_time_in_which_no_tick_came(lua):
    profile = lua.record(
        with_prelude("""
            local stall = "sleep 0.2; kill -STOP $PPID; sleep 0.5; kill -CONT $PPID"
            for _ = 1, 2 do os.execute(stall) burn(0.02) end
        """),
        "samples",
    )
    assert profile.of("os.execute", "self_ns") > 2 * 500e6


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
        *("samples", "--rate", "2000"),
    )
    samples = by_function(profile, "samples")
    names = ("returning", "tail_calling", "called_back", "yielding", "looping")
    counts = [samples.get(name, 0) for name in names]
    assert min(counts) > sum(counts) / 20, counts


@both_ways
def test_a_long_native_call_keeps_its_time(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            local function next_up() for _ = 1, 1000 do end end
            t.spin(0.2)
            next_up()
        """),
        features,
        *any_lua.dense_samples,
    )
    cpu = by_function(profile, "self_cpu_ns")
    assert cpu["testlib.spin"] > 120e6
    assert cpu.get("next_up", 0) < 50e6


def error_in_sampled_shares(lua):
    profile = lua.record(
        with_prelude("""
            local function small() burn(0.15) end
            local function medium() burn(0.3) end
            local function large() burn(0.275) coroutine.yield() burn(0.275) end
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
    return max(abs(a - b) for a, b in zip(shares, [0.15, 0.30, 0.55], strict=True))


def test_sampled_shares_are_within_three_points_inside_coroutines_too(lua):
    # A busy machine can hold up one run's samples. A bias would spoil every run.
    assert any(error_in_sampled_shares(lua) < 0.03 for _ in range(3))


@pytest.mark.parametrize("features", ["samples", "calls,samples"])
def test_samples_find_the_hot_line(lua, features):
    profile = lua.record("""
        local function work()
          local x = 0
          for i = 1, 100000 do x = x + i % 7 end -- hot
          return x
        end
        while os.clock() < 0.2 do work() end
    """, features, "--rate", "1000")  # fmt: skip
    hottest = profile.rows(
        "select function, site_line from lines where site_line > 0 order by samples desc limit 1"
    )
    assert hottest == [("work", lua.line_of("hot"))]


@on("5.1-public", "5.4-public")
def test_the_public_api_samples_too_and_keeps_blocked_time_from_what_runs_next(lua):
    profile = lua.record(with_prelude("t.sleep(0.15) coroutine.wrap(burn)(0.3)"), "samples")
    assert profile.of("burn", "total_cpu_ns") > 100e6
    assert profile.of("(unsampled)", "self_ns") > 50e6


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


@on("5.4")
def test_the_hooks_cost_is_taken_out(lua):
    profile = lua.record("""
        local function tiny() end
        for _ = 1, 3000000 do tiny() end
    """)
    raw = profile.value("select sum(raw_self_ns) from functions where kind = 'script'")
    assert profile.value("select sum(self_ns) from functions where kind = 'script'") < 0.8 * raw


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
