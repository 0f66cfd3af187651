"""A paused recording takes its hooks off, and finds its stacks again when it resumes."""

from lua_runtimes import call_paths, on, with_prelude

SOME_OF_EACH = ("5.1", "5.4", "luajit_debian")


def paths_of_work(profile):
    paths = call_paths(profile).items()
    return {
        path.replace("coroutine.resume/", "> "): calls
        for path, calls in paths
        if path.endswith("work") and calls
    }


@on(*SOME_OF_EACH)
def test_the_hook_is_off_while_paused(lua):
    profile = lua.record(
        with_prelude("""
            local vmscope = require "vmscope"
            local function show() print(t.hears_calls(), not jit or (jit.status())) end
            show() vmscope.resume() show() vmscope.pause() show()
        """),
        *("calls", "--paused"),
    )
    hooked = "true\tfalse" if "jit" in lua.name else "true\ttrue"
    assert profile.run.stdout.splitlines() == ["false\ttrue", hooked, "false\ttrue"]


@on(*SOME_OF_EACH)
def test_stacks_are_right_after_frames_and_coroutines_moved_during_a_pause(lua):
    profile = lua.record("""
        local vmscope = require "vmscope"
        local function work() end
        local function before() work() coroutine.yield() end
        local function after() coroutine.yield() work() end
        local moved = coroutine.create(function() before() after() end)
        local function pausing() vmscope.pause() work() end
        local function resuming() vmscope.resume() work() coroutine.yield() work() end
        local function drive(coroutine_) coroutine.resume(coroutine_) end
        local function task()
          vmscope.begin_region("open") resuming() vmscope.end_region("open") work()
        end
        local function outer()
          local newer = coroutine.create(task)
          drive(newer) work() coroutine.resume(newer)
        end
        drive(moved) pausing() drive(moved) outer() drive(moved) work()
    """)
    paths = {path.replace("(anonymous)", "moved"): n for path, n in paths_of_work(profile).items()}
    assert paths == {
        "drive/> moved/before/work": 1,
        "outer/drive/> task/open/resuming/work": 1,
        "outer/work": 1,
        "outer/> task/open/resuming/work": 1,
        "outer/> task/work": 1,
        "drive/> moved/after/work": 1,
        "work": 1,
    }
    assert profile.rows("select what from losses") == []


@on(*SOME_OF_EACH)
def test_counts_are_exact_over_many_pauses(lua):
    profile = lua.record("""
        local vmscope = require "vmscope"
        local function work() end
        local function round() work() vmscope.pause() work() vmscope.resume() end
        for _ = 1, 200 do round() end
    """)
    assert paths_of_work(profile) == {"round/work": 200}
    assert profile.rows("select what from losses") == []


@on(*SOME_OF_EACH)
def test_the_signal_takes_the_hook_off_and_puts_it_back(lua):
    profile = lua.record(
        with_prelude("""
            local function work() end
            local function toggle(hears)
              t.raise(12)
              repeat t.sleep(0.002) until t.hears_calls() == hears
              t.sleep(0) t.sleep(0)
            end
            local function round() toggle(true) work() toggle(false) work() end
            work() round() round()
        """),
        *("calls", "--paused", "--signal", "USR2"),
    )
    assert paths_of_work(profile) == {"round/work": 2}


@on(*SOME_OF_EACH)
def test_frees_are_seen_while_paused_and_allocations_are_not(lua):
    profile = lua.record(
        """
        local vmscope = require "vmscope"
        local function make(count)
          local all = {}
          for i = 1, count do
            all[i] = {} -- made
          end
          return all
        end
        EARLY = make(1)
        vmscope.resume()
        KEPT, DROPPED = make(10), make(100)
        vmscope.pause()
        DROPPED = nil collectgarbage() collectgarbage()
        LATE = make(1000)
        """,
        *("samples,live", "--paused"),
    )
    assert profile.rows(
        f"select sum(count) from live where site_line = {lua.line_of('-- made')} and type = 'table'"
        " and census = (select id from censuses where reason = 'exit')"
    ) == [(10,)]
