"""Coroutines as tasks: what they await, and the regions that they are in."""

import pytest
from lua_runtimes import DEFAULT, RUNTIMES, by_function, on, printed_numbers, with_prelude

both_ways = pytest.mark.parametrize("features", [DEFAULT, "calls"])
with_luv = on("5.1", "5.2", "5.3", "5.4", "luajit_debian")

LOOP = """
    local uv, vmscope = require "luv", require "vmscope"
    local function sleep(milliseconds)
      local task, timer = coroutine.running(), uv.new_timer()
      uv.update_time()
      timer:start(milliseconds, 0, function() timer:close() assert(coroutine.resume(task)) end)
      coroutine.yield()
    end
    local function spawn(f, ...) assert(coroutine.resume(coroutine.create(f), ...)) end
"""


def on_loop(source):
    return with_prelude(LOOP + source)


def regions(profile, column):
    return dict(profile.rows(f"select name, {column} from regions"))


def awaits_by_line(profile, function):
    return dict(
        profile.rows(
            f"select site_line, await_ns from lines where function = '{function}' and await_ns > 0"
        )
    )


@pytest.mark.statistical(only_bounds=True)
@with_luv
@both_ways
def test_suspended_time_goes_to_the_line_that_awaits_and_a_generator_has_none(lua, features):
    profile = lua.record(
        on_loop("""
            local function numbers() for i = 1, 100 do coroutine.yield(i) end end
            local spent = 0
            local function handler()
              local next_number, start = coroutine.wrap(numbers), t.wall()
              next_number()
              sleep(100) -- long
              next_number()
              sleep(10) -- short
              spent = spent + t.wall() - start
            end
            for _ = 1, 3 do
              spawn(handler) -- made
            end
            uv.run()
            print(spent)
        """),
        features,
    )
    [spent] = printed_numbers(profile)
    awaits = awaits_by_line(profile, "handler")
    assert set(awaits) == {lua.line_of("long"), lua.line_of("short")}
    assert awaits[lua.line_of("long")] > 3 * 98e6 and sum(awaits.values()) <= spent * 1e9
    assert profile.of("coroutine.yield", "self_await_ns") == sum(awaits.values())
    assert not profile.of("numbers", "await_ns")
    assert profile.rows("select function, count from tasks where entry = 'handler'") == [
        ("spawn", 3)
    ]
    assert profile.of("handler") == (3 if features else None)


@pytest.mark.statistical(only_bounds=True)
@on("5.4", "luajit_debian")
def test_a_task_that_yields_a_function_to_its_scheduler_awaits(lua):
    profile = lua.record(
        on_loop("""
            local function after(milliseconds, done)
              local timer = uv.new_timer()
              timer:start(milliseconds, 0, function() timer:close() done() end)
            end
            local function task() coroutine.yield(1, after) end
            local co = coroutine.create(task)
            local function step()
              local _, _, start = coroutine.resume(co)
              if start then uv.update_time() start(30, step) end
            end
            step()
            uv.run()
        """),
        DEFAULT,
    )
    assert profile.of("task", "await_ns") > 28e6


# On 5.4, luv crashes if it is loaded in a coroutine, also unprofiled.
@pytest.mark.statistical(only_bounds=True)
@on("5.1", "luajit_debian")
@pytest.mark.parametrize(
    "start", ["coroutine.wrap(main)()", "coroutine.resume(coroutine.create(main))"]
)
def test_a_coroutine_may_load_the_loop_itself(lua, start):
    profile = lua.record(
        f"""
        local function main()
          local uv, task = require "luv", coroutine.running()
          local timer = uv.new_timer()
          timer:start(30, 0, function() timer:close() coroutine.resume(task) end)
          coroutine.yield()
        end
        {start}
        require("luv").run()
        """,
        DEFAULT,
    )
    assert profile.of("main", "await_ns") > 0


def test_nothing_awaits_where_there_is_no_event_loop(any_lua):
    profile = any_lua.record(
        with_prelude("""
            local step = coroutine.wrap(function()
              require("vmscope").region("step", coroutine.yield)
            end)
            step() burn(0.02) step()
        """),
        DEFAULT,
    )
    assert profile.rows("select distinct await_ns from functions") == [(None,)]
    assert regions(profile, "count") == {"step": 1}


@pytest.mark.statistical(only_bounds=True)
@both_ways
def test_a_coroutine_that_c_resumes_awaits(any_route, features):
    profile = any_route.record(
        with_prelude("""
            local function waits()
              t.suspend(print) -- here
            end
            local function gives() coroutine.yield(1) end
            local a, b = coroutine.create(waits), coroutine.create(gives)
            t.resume_each(a, b) t.sleep(0.03) t.resume_each(a, b)
        """),
        features,
    )
    assert awaits_by_line(profile, "waits")[any_route.line_of("here")] > 30e6
    assert profile.of("testlib.suspend", "self_await_ns") > 30e6
    assert not profile.of("gives", "await_ns")


@pytest.mark.statistical(only_bounds=True)
@on("5.4", "5.5")
@both_ways
def test_closing_a_coroutine_ends_its_wait_and_its_region(lua, features):
    profile = lua.record(
        with_prelude("""
            local function task()
              require("vmscope").begin_region("cancelled")
              coroutine.yield()
            end
            local co, start = coroutine.create(task), t.wall()
            t.resume_each(co) t.sleep(0.01) coroutine.close(co)
            print(t.wall() - start)
            t.sleep(0.05)
        """),
        features,
    )
    assert 10e6 < profile.of("task", "await_ns") <= printed_numbers(profile)[0] * 1e9
    assert regions(profile, "count") == {"cancelled": 1}


@on(*RUNTIMES, "5.1-public")
@both_ways
def test_a_function_in_a_region_may_yield_or_fail(lua, features):
    profile = lua.record(
        """
        local region = require("vmscope").region
        local resume = coroutine.wrap(function()
          return region("outer", function() return coroutine.yield(1) + 1, nil, 4 end)
        end)
        print(resume(), resume(2))
        local function fail() error({}) end
        print(coroutine.resume(coroutine.create(function() region("dies", fail) end)) == false)
        coroutine.wrap(function()
          print(type(select(2, pcall(region, "caught", fail))))
          print(require("vmscope").end_region("caught"))
        end)()
        """,
        features,
    )
    assert profile.run.stdout == "1\t3\tnil\t4\ntrue\ntable\nfalse\n"
    assert regions(profile, "count") == {"outer": 1, "dies": 1, "caught": 1}
    assert profile.rows("select function from functions where file like '%vmscope)'") == []


INTERLEAVED = """
    local function work_a() burn(0.03) end
    local function work_b() burn(0.03) end
    local function outside() burn(0.03) end
    local wrap = coroutine.wrap
    local function request(name, work)
      return wrap(function()
        local vmscope = require "vmscope"
        vmscope.begin_region(name) coroutine.yield() work() vmscope.end_region(name)
      end)
    end
    local a, b = request("A", work_a), request("B", work_b)
    a() outside() b() a() b()
"""


def regions_around(profile, function):
    rows = profile.rows(f"""
        with recursive up(id) as (
            select n.parent from nodes n join functions f on f.id = n.function_id
            where function = '{function}'
            union select parent from nodes join up using (id))
        select distinct function from up join nodes n using (id)
        join functions f on f.id = n.function_id where kind = 'region'
    """)
    assert profile.of(function, "1"), f"{function} is not in the profile"
    return {name for (name,) in rows}


@pytest.mark.statistical(only_bounds=True)
@both_ways
def test_a_region_covers_its_own_coroutine_alone(any_lua, features):
    profile = any_lua.record(with_prelude(INTERLEAVED), features)
    assert regions_around(profile, "work_a") == {"A"}
    assert regions_around(profile, "work_b") == {"B"}
    assert regions_around(profile, "outside") == set()
    assert regions(profile, "count") == {"A": 1, "B": 1}
    assert regions(profile, "total_ns")["A"] > 60e6


@both_ways
def test_a_coroutine_is_in_the_regions_in_which_it_was_made(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            local vmscope = require "vmscope"
            local function queued() burn(0.03) end
            local function started() burn(0.03) end
            local function unrelated() burn(0.03) end
            local first, second
            vmscope.region("parent", function()
              first = coroutine.create(queued)
              second = coroutine.wrap(function() coroutine.yield() started() end)
              second()
            end)
            coroutine.resume(first) second() coroutine.wrap(unrelated)()
        """),
        features,
    )
    assert regions_around(profile, "queued") == regions_around(profile, "started") == {"parent"}
    assert regions_around(profile, "unrelated") == set()
    assert regions(profile, "count") == {"parent": 1}


@pytest.mark.statistical(only_bounds=True)
@with_luv
@pytest.mark.parametrize("features", [DEFAULT, "calls", "live"])
def test_interleaved_requests_keep_their_own_work_and_waiting(lua, features):
    profile = lua.record(
        on_loop("""
            local waiting
            local function woken_work() burn(0.03) end
            local function waker_work() burn(0.03) end
            local function idle() waiting = coroutine.running() coroutine.yield() woken_work() end
            local function busy() sleep(50) waker_work() coroutine.resume(waiting) end
            spawn(function() vmscope.region("idle request", idle) end)
            spawn(function() vmscope.region("busy request", busy) end)
            uv.run()
        """),
        features,
    )
    assert regions_around(profile, "woken_work") == {"idle request"}
    assert regions_around(profile, "waker_work") == {"busy request"}
    awaited = regions(profile, "await_ns")
    assert awaited["idle request"] > awaited["busy request"] + 30e6 > 78e6
    assert awaited["idle request"] == profile.of("idle", "await_ns")


@on("5.4", "luajit_debian")
@pytest.mark.statistical
def test_a_task_that_blocks_the_loop_is_a_stall_and_one_that_runs_it_is_not(lua):
    profile = lua.record(
        on_loop("""
            local function patient() sleep(40) sleep(40) end
            local function greedy()
              sleep(30)
              t.spin(0.3) -- blocks
            end
            spawn(function() spawn(patient) spawn(greedy) uv.run() end)
        """),
        DEFAULT,
    )
    stalls = profile.rows("select function, site_line, ready from stalls where duration_ns > 25e6")
    assert stalls == [("greedy", lua.line_of("blocks"), 1)]
    assert f"main.lua:{lua.line_of('blocks')}" in profile.report("--view", "findings")


@on("5.1", "5.4", "luajit_debian")
def test_a_million_short_tasks_leave_memory_flat(lua):
    profile = lua.record(
        on_loop("""
            local function kilobytes()
              local file = io.open("/proc/self/statm")
              local _, pages = file:read("*n", "*n")
              file:close()
              return pages * 4
            end
            local function task() coroutine.yield() end
            local function many(count)
              for i = 1, count do
                local co = coroutine.create(task)
                coroutine.resume(co)
                if i % 2 == 0 then coroutine.resume(co) end
              end
              return kilobytes()
            end
            local before = many(100000)
            print(many(900000) - before)
        """),
        DEFAULT,
    )
    assert printed_numbers(profile)[0] < 3000
    assert profile.value("select sum(count) from tasks") == 1_000_000


SWITCHES = """
    local function show(...)
      local words = {select("#", ...)}
      for i = 1, words[1] do words[i + 1] = tostring((select(i, ...))):gsub("0x%x+", "") end
      print(table.concat(words, " "))
    end
    local resume, early = coroutine.resume, coroutine.wrap(function(...) return ... end)
    local function count() for i = 1, 1000 do coroutine.yield(i) end end
    local function sum()
      local all = 0
      for i in coroutine.wrap(count) do all = all + i end
      return all
    end
    show(sum(), sum())
    coroutine.wrap(function() require("vmscope").region("all", show, sum()) end)()
    show(sum(), early(1, nil, 3), resume, coroutine.wrap(count), coroutine.yield)
    show(pcall(function() early() end))
    show(pcall(function() resume(1) end))
    show(pcall(function() coroutine.wrap() end))
    show(pcall(function() coroutine.yield() end))
    show(pcall(function() coroutine.wrap(function() error("inside") end)() end))
    show(pcall(function() coroutine.wrap(function() error({}) end)() end))
    local co = coroutine.create(function(...)
      show(resume(coroutine.running()))
      show(pcall(string.gsub, "a", "a", coroutine.yield))
      show(select("#", coroutine.yield(...)))
      error("last")
    end)
    local many = {}
    for i = 1, 5000 do many[i] = i end
    show(resume(co, nil, 2))
    show(resume(co, unpack(many)))
    show(resume(co))
    show(debug.traceback(co))
    show(select("#", coroutine.wrap(unpack)(many)))
    getmetatable(newproxy(true)).__gc = function() show(coroutine.wrap(count)()) end
    collectgarbage()
"""


@on("luajit_debian", "luajit_openresty")
@both_ways
def test_luajits_coroutines_behave_the_same_once_they_are_followed(lua, features):
    assert lua.record(SWITCHES, features).run.stdout == lua.run(SWITCHES).stdout


@pytest.mark.statistical(only_bounds=True)
@on("luajit_debian", "luajit_openresty")
def test_following_coroutines_sets_no_hook_and_sees_switches_that_were_compiled(lua):
    profile = lua.record(
        with_prelude("""
            local function task()
              while true do
                if coroutine.yield() then require("vmscope").begin_region("late") end
              end
            end
            local co = coroutine.wrap(task)
            local function drive(count, last) for i = 1, count do co(last and i == count) end end
            local function hot() for _ = 1, 3e7 do end end
            drive(1000, false)
            require("vmscope").region("first", type, 1)
            drive(1000, true)
            while os.clock() < 0.1 do hot() end
            print(debug.gethook(), (jit.status()))
        """),
        DEFAULT,
    )
    assert profile.run.stdout == "nil\ttrue\n"
    assert regions_around(profile, "hot") == set()
    assert by_function(profile, "total_cpu_ns")["hot"] > 0
