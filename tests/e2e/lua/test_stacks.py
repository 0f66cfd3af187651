import pytest
from harness import vmscope
from lua_runtimes import by_function, call_paths, on, printed_numbers, with_prelude


@pytest.mark.statistical(only_bounds=True)
def test_recursion_is_counted_exactly_and_timed_once(any_route):
    profile = any_route.record("""
        local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
        local even, odd
        function even(n) return n == 0 or (odd(n - 1)) end
        function odd(n) return n ~= 0 and (even(n - 1)) end
        fib(20)
        even(100)
    """)
    calls = by_function(profile)
    assert (calls["fib"], calls["even"], calls["odd"]) == (21891, 51, 50)
    assert profile.value("select max(total_ns) from functions") <= profile.value(
        "select duration_ns from processes"
    )
    assert profile.rows("select * from losses") == []


def test_calls_after_an_error_have_the_right_parent(any_route):
    paths = call_paths(
        any_route.record("""
            local function fail() error("x") end
            local function dive(n)
              if n == 0 then fail() end
              string.gsub("a", ".", function() dive(n - 1) end)
            end
            local function after() end
            local function handler() end
            local function catcher()
              for _ = 1, 10 do
                pcall(dive, 20)
                after()
                xpcall(function() local _ = nil + 1 end, handler)
                after()
              end
            end
            catcher()
            after()
        """)
    )
    assert {path: n for path, n in paths.items() if path.endswith("after")} == {
        "catcher/after": 20,
        "after": 1,
    }


def test_an_error_that_c_code_catches_leaves_no_frames(any_lua):
    paths = call_paths(
        any_lua.record("""
            local function inner() error("x") end
            local function fail() inner() end
            local function after() end
            require("testlib").call_each(fail, after, fail, fail, after)
        """)
    )
    assert (paths["testlib.call_each/fail"], paths["testlib.call_each/after"]) == (3, 2)


def test_a_stack_overflow_is_survived(any_lua):
    profile = any_lua.record("""
        local function endless() return 1 + endless() end
        local function after() end
        print((pcall(endless)))
        after()
    """, "calls", "--max-depth", "1000")  # fmt: skip
    assert profile.run.stdout == "false\n"
    assert profile.rows(
        "select depth from nodes join functions f on f.id = function_id where function = 'after'"
    ) == [(2,)]


TAIL_CALLS = """
    local ping, pong
    local function leaf() end
    function ping(n) if n == 0 then leaf() return end return pong(n - 1) end
    function pong(n) return ping(n - 1) end
    local function caller() ping(%d) leaf() end
    caller()
"""


def test_a_million_tail_calls_keep_the_tree_small(any_lua):
    paths = call_paths(any_lua.record(TAIL_CALLS % 1_000_000))
    assert (paths["caller/ping"], paths["caller/pong"]) == (500_001, 500_000)
    assert (paths["caller/ping/leaf"], paths["caller/leaf"]) == (1, 1)
    assert len(paths) < 15


@on("5.1-public", "5.3-public", "5.4-public")
def test_tail_calls_are_exact_through_the_public_api(lua):
    profile = lua.record(TAIL_CALLS % 1000)
    assert (profile.of("ping"), profile.of("pong")) == (501, 500)
    paths = call_paths(profile)
    assert (paths["caller/ping/leaf"], paths["caller/leaf"]) == (1, 1)
    assert len(paths) < 15


def test_a_resumed_coroutine_is_one_call_under_each_resumer(any_route):
    profile = any_route.record("""
        local function step() end
        local function body() while true do step() coroutine.yield() end end
        local co = coroutine.create(body)
        local function first() coroutine.resume(co) end
        local function second() coroutine.resume(co) end
        for _ = 1, 500 do first() second() end
    """)
    assert profile.of("body") == 1
    steps = {
        path.split("/")[0]: n for path, n in call_paths(profile).items() if "body/step" in path
    }
    assert steps == {"first": 500, "second": 500}


@pytest.mark.statistical(only_bounds=True)
def test_a_suspended_coroutine_gains_no_time(any_lua):
    profile = any_lua.record(
        with_prelude("""
            local function dropped() coroutine.yield() end
            coroutine.wrap(dropped)()
            burn(0.12)
        """)
    )
    totals = by_function(profile, "total_cpu_ns")
    assert totals["dropped"] < 40e6 < totals["burn"]


def test_nested_and_failing_coroutines_return_to_their_resumers(any_lua):
    paths = call_paths(
        any_lua.record("""
            local function mark() end
            local function inner() mark() coroutine.yield() error("x") end
            local function outer()
              local wrapped = coroutine.wrap(inner)
              wrapped()
              coroutine.yield()
              mark()
              wrapped()
            end
            local co = coroutine.create(outer)
            coroutine.resume(co)
            coroutine.resume(co)
            mark()
        """)
    )
    assert {path for path in paths if path.endswith("mark")} == {
        "coroutine.resume/outer/coroutine.wrap function/inner/mark",
        "coroutine.resume/outer/mark",
        "mark",
    }


def test_coroutines_that_c_code_resumes_are_siblings(any_lua):
    paths = call_paths(
        any_lua.record("""
            local function step() end
            local function a() while true do step() coroutine.yield() end end
            local function b() step() end
            local first, second = coroutine.create(a), coroutine.create(b)
            require("testlib").resume_each(first, second, first)
        """)
    )
    assert (paths["testlib.resume_each/a/step"], paths["testlib.resume_each/b/step"]) == (2, 1)


def test_a_million_short_coroutines_merge_and_use_no_more_memory(any_lua):
    profile = any_lua.record("""
        local function resident_kb()
          return tonumber(io.open("/proc/self/status"):read("*a"):match("RssAnon:%s*(%d+)"))
        end
        local yield, wrap = coroutine.yield, coroutine.wrap
        local function task(dropped) if dropped then yield() end end
        local function spawn(count) for i = 1, count do wrap(task)(i % 2 == 0) end end
        spawn(200000)
        print(resident_kb())
        spawn(800000)
        print(resident_kb())
    """)
    before, after = printed_numbers(profile)
    assert after - before < 4000
    assert [n for path, n in call_paths(profile).items() if path.endswith("task")] == [1_000_000]


def test_a_recording_that_starts_deep_follows_the_program_out(any_route):
    any_route.run("""
        local vmscope = require "vmscope"
        local function work() end
        local function waiting() coroutine.yield() work() end
        local co = coroutine.create(waiting)
        coroutine.resume(co)
        local function inner() vmscope.start{output = "saved.vms", record = "calls"} work() end
        local function outer() inner() work() end
        outer()
        work()
        coroutine.resume(co)
    """)
    paths = call_paths(any_route.saved())
    assert [paths[path] for path in ("outer/inner/work", "outer/work", "work")] == [1, 1, 1]
    assert [n for path, n in paths.items() if path.endswith("waiting/work")] == [1]
    assert paths["outer"] == 0


@on("5.3", "5.4", "5.5")
def test_a_stack_100000_deep_is_recorded_whole(lua):
    profile = lua.record("""
        local function dive(n) if n > 1 then dive(n - 1) end end
        dive(100000)
    """)
    assert profile.rows(
        "select count(*), max(depth) from nodes join functions f on f.id = function_id "
        "where function = 'dive'"
    ) == [(100_000, 100_001)]


@on("5.4")
def test_100000_functions_keep_their_names(lua):
    source = "local M = {}\n" + "".join(f"function M.f{n}() end\n" for n in range(100_000))
    profile = lua.record(source + "for _, f in pairs(M) do f() end")
    named = "select count(*) from functions where function = 'M.f' || (line - 2) and calls = 1"
    assert profile.value(named) == 100_000


@pytest.mark.parametrize("features", ["calls", "samples"])
def test_wrapped_coroutines_behave_as_without_the_profiler(lua, features):
    source = """
        print(pcall(coroutine.wrap(function() error("text") end)))
        print(pcall(function() coroutine.wrap(function() error(42) end)() end))
        print(select("#", coroutine.wrap(function(...) return ... end)(nil, false, nil)))
        local done = coroutine.wrap(function() end)
        done()
        print(pcall(function() done() end))
        print(pcall(function() coroutine.wrap(1) end))
        print(pcall(function() coroutine.resume(1) end))
        local own; own = coroutine.wrap(function() print(pcall(own, 1)) end); own()
        local closing = (loadstring or load)[[
          local _ <close> = setmetatable({}, {__close = function() print "closed" end})
          error("late")]]
        if closing then print(pcall(coroutine.wrap(closing))) end
    """
    assert lua.record(source, features).run.stdout == lua.run(source).stdout


def test_the_tree_view_shows_the_program_and_nothing_of_the_profilers(any_lua):
    profile = any_lua.record("local function work() end work()")
    assert profile.rows("select distinct file from functions where kind = 'script'") == [
        ("main.lua",)
    ]
    assert "work" in vmscope("report", profile.path, "--view", "flat").stdout
