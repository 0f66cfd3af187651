import pytest
from lua_runtimes import on


def site(profile, function, operand):
    where = f"function = '{function}' and operand = '{operand}'"
    types = profile.rows(
        f"select type, count from site_types join sites on id = site where {where}"
    )
    return profile.value(f"select state from sites where {where}"), dict(types)


@pytest.mark.parametrize("features", ["calls,types", "samples,types"])
def test_arguments_are_sites_and_metatables_are_classes(any_lua, features):
    profile = any_lua.record("""
        local Point = {}
        Point.__index = Point
        local shapes = {setmetatable({}, Point), setmetatable({}, {__name = "Circle"})}
        local mixed = {1.5, "a", true, {}, print, io.stdout}
        local function draw(shape, label, anything, mostly) local _ = shape end
        for i = 1, 600 do
          draw(shapes[i % 2 + 1], "x", mixed[i % 6 + 1], i % 10 == 0 or nil)
        end
    """, features)  # fmt: skip
    assert site(profile, "draw", "shape") == ("polymorphic", {"Point": 300, "Circle": 300})
    assert site(profile, "draw", "label") == ("monomorphic", {"string": 600})
    assert site(profile, "draw", "anything")[0] == "megamorphic"
    assert site(profile, "draw", "mostly") == ("skewed-polymorphic", {"nil": 540, "boolean": 60})
    assert profile.value("select count(*) from sites where function = 'draw'") == 4


@on("5.3", "5.4", "5.5")
def test_integers_and_floats_differ(lua):
    profile = lua.record("local function f(x, ...) end f(1) f(1.0, 2) f(2)", "types")
    assert site(profile, "f", "x")[1] == {"integer": 2, "float": 1}


def test_a_site_stops_at_its_limit(any_lua):
    profile = any_lua.record(
        "local function f(x) return x end for i = 1, 100 do f('same') end",
        *("calls,types", "--type-limit", "50"),
    )
    assert site(profile, "f", "x") == ("monomorphic", {"string": 50})
    assert profile.of("f") == 100


def test_a_site_that_turns_polymorphic_after_its_limit_is_still_found(any_lua):
    profile = any_lua.record(
        """
        local function f(x, steady) return x, steady end
        for _ = 1, 1000 do f("early", true) end
        for i = 1, 4000 do f(i % 2 == 0 and "early" or {}, true) end
        """,
        *("types", "--type-limit", "50"),
    )
    assert site(profile, "f", "x")[1] == {"string": 75, "table": 25}
    assert site(profile, "f", "steady") == ("monomorphic", {"boolean": 50})


def test_the_types_view_ranks_a_megamorphic_argument_first(lua):
    report = lua.record("""
        local objects = {}
        for i = 1, 8 do objects[i] = setmetatable({}, {}) end
        local function steady(n) return n end
        local function unsteady(object) return object end
        for i = 1, 1000 do steady(i) steady(i) unsteady(objects[i % 8 + 1]) end
    """, "types").report("--view", "types")  # fmt: skip
    assert f"main.lua:{lua.line_of('function unsteady')}" in report
    assert report.index("unsteady") < (report + " steady").index(" steady")


TRACED = """
    local vmscope = require "vmscope"
    local function leaf(a, b) return {a, b} end
    local function tail(n) return leaf(n) end
    local task = coroutine.wrap(function() while true do tail(1) coroutine.yield() end end)
    for i = 1, 200 do
      leaf(1, 2, 3)
      task()
      pcall(error, "x")
    end
    vmscope.mark("finished")
    collectgarbage()
"""


def test_the_trace_replays_to_the_recorded_counts(any_lua):
    profile = any_lua.record(TRACED, "trace,alloc")
    assert profile.rows("select * from losses") == []
    traced = profile.rows("select function, count(*) from events where kind = 'call' group by 1")
    counted = profile.rows("select function, sum(calls) from functions where calls > 0 group by 1")
    assert traced == counted
    assert profile.value("select count(*) from events where kind = 'alloc'") == profile.value(
        "select sum(count) from allocations where type not in ('(malloc)', '(mmap)')"
    )


def test_the_trace_holds_arguments_failures_coroutines_collections_and_marks(any_lua):
    profile = any_lua.record(TRACED, "trace,live")
    kinds = dict(profile.rows("select kind, count(*) from events group by 1"))
    assert (kinds["failure"], kinds["mark"]) == (200, 1)
    assert kinds["capture"] == 200 and kinds["restore"] >= 199
    assert kinds["death"] > 400 and kinds["gc-begin"] == kinds["gc-end"] > 0
    first = "select detail from events where kind = 'call' and function = '%s' limit 1"
    assert "3 arguments" in profile.value(first % "leaf")
    assert "2 arguments" in profile.value(first % "pcall")


def test_the_program_can_stop_and_restart_the_trace(any_lua):
    profile = any_lua.record("""
        local vmscope = require "vmscope"
        local function work() end
        work() vmscope.trace(false) work() vmscope.trace(true) work()
    """, "trace")  # fmt: skip
    assert (
        profile.value("select count(*) from events where kind = 'call' and function = 'work'") == 2
    )
    assert profile.of("work") == 3


def test_jumps_are_traced_on_request(lua):
    source = """
        local function leaf() end
        for i = 1, 10 do
          if i > 7 then
            leaf()
          end
          leaf() -- target
        end
    """
    jumps = "select kind, detail, count(*) from events where kind like '%jump%' group by 1, 2"
    assert lua.record(source, "trace").rows(jumps) == []
    rows = lua.record(source, "trace", env={"VMSCOPE_LUA_TRACE_JUMPS": "1"}).rows(jumps)
    assert rows == [("backward-jump", "to 3", 9), ("jump", f"to {lua.line_of('target')}", 7)]
