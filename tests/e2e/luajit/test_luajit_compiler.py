"""Traces, aborts, exits and flushes, against what LuaJIT's own tools say."""

import re
from statistics import mode

import pytest

# Hot counters are shared by address, which varies. These have too few loops to collide often, and
# an abort is never repeated often enough for its random penalty to matter.
STEADY = {
    "branches": """
        local sum = 0
        for i = 1, 3000 do
            if i % 3 == 0 then sum = sum + 1 elseif i % 7 == 0 then sum = sum + 2 end
        end
    """,
    "one abort": """
        for i = 1, 70 do local _ = function() return i end end
    """,
    "changing types": """
        local values, count = {1, "a", true, 2.5}, 0
        for i = 1, 2000 do if type(values[i % 4 + 1]) == "number" then count = count + 1 end end
    """,
}

UNCOMPILABLE = """
    local function fine(n)
        local sum = 0
        for i = 1, n do sum = sum + i % 7 end
        return sum
    end
    local function faulty(n)
        local sum = 0
        for i = 1, n do -- loop
            sum = sum + i % 7 + i % 11 + i % 13
            local _ = function() end -- fault
        end
        return sum
    end
    fine(3e7)
    faulty(3e6)
"""


def counts(profile):
    return (
        profile.value("select total(count) from compilations where kind = 'compiled'"),
        profile.value("select total(count) from deopts where kind = 'abort'"),
        profile.value("select total(count) from deopts where kind = 'one'"),
    )


def counts_in_dump(text):
    patterns = (r"TRACE \d+ stop", r"TRACE \d+ abort", r"TRACE \d+ exit")
    return tuple(len(re.findall(pattern, text)) for pattern in patterns)


def first_row(report):
    """The first row of a view's table, with the remarks under it."""
    lines = report.split("\n")
    start = next(n for n, line in enumerate(lines) if "program.lua:" in line)
    remarks = [line for line in lines[start + 1 : start + 3] if not re.match(r"\s*~?\d", line)]
    return " ".join(" ".join([lines[start], *remarks]).split())


@pytest.mark.parametrize("name", STEADY)
def test_counts_agree_with_separate_runs_of_jv_and_jdump(luajit, name):
    def from_luajit():
        verbose = luajit.run(STEADY[name], "-jv").stderr
        exits = counts_in_dump(luajit.run(STEADY[name], "-jdump=tx").stdout)[2]
        return len(re.findall(r"^\[TRACE +\d", verbose, re.M)), verbose.count("[TRACE ---"), exits

    # One run in some hundreds has a collision all the same, with or without the profiler.
    ours = mode(counts(luajit.record(STEADY[name], "--record", "jit")) for _ in range(3))
    assert ours == mode(from_luajit() for _ in range(3))
    assert sum(ours) > 0


def test_a_handler_of_the_program_sees_the_same_events(luajit):
    program = """
        local values, count = {1, "a", true, {}}, 0
        for i = 1, 20000 do if type(values[i % 4 + 1]) == "table" then count = count + 1 end end
        for i = 1, 20000 do local _ = function() return i end end
        local function descend(n) if n > 0 then return descend(n - 1) + 1 end return 0 end
        jit.off(descend)
        for i = 1, 20000 do if i > 100 then count = count + descend(1) end end
    """
    profile = luajit.record(program, flags=["-jdump=tx"])
    dumped = counts_in_dump(profile.run.stdout)
    assert min(dumped) > 0
    assert counts(profile) == dumped


def test_a_handler_can_be_detached_and_outlives_the_recording(luajit):
    program = """
        local vmscope, seen = require "vmscope", 0
        local function handler(what) if what == "flush" then seen = seen + 1 end end
        jit.attach(handler, "trace"); jit.flush()
        jit.attach(handler); jit.flush()
        jit.attach(handler, "trace"); vmscope.stop(); jit.flush()
        print(seen)
    """
    profile = luajit.record(program)
    assert profile.run.stdout == "2\n"
    assert profile.rows("select sum(count), reason from deopts where kind = 'all'") == [
        (2, "all traces flushed: the program asked for it")
    ]


@pytest.mark.statistical
def test_an_operation_that_cannot_be_compiled_ranks_first(luajit):
    row = first_row(luajit.record(UNCOMPILABLE).report("--view", "jit"))
    assert "faulty" in row
    assert "creating a closure" in row
    assert f"program.lua:{luajit.line('fault')}" in row


@pytest.mark.statistical(only_bounds=True)
def test_a_loop_that_keeps_aborting_is_blacklisted_once(luajit):
    profile = luajit.record(UNCOMPILABLE)
    assert profile.rows(
        "select function, site_line, count from compilations where kind = 'blacklisted'"
    ) == [("faulty", luajit.line("loop"), 1)]
    assert profile.value("select sum(time_ns) from deopts where kind = 'abort'") > 0


def test_a_guard_that_keeps_failing_ranks_first(luajit):
    program = """
        local handlers = {}
        for i = 1, 60 do handlers[i] = loadstring("return ... + " .. i) end
        local function steady(n)
            local sum = 0
            for i = 1, n do if i % 2 == 0 then sum = sum + 1 end end
            return sum
        end
        local function dispatch(n)
            local sum = 0
            for i = 1, n do
                sum = handlers[i % 60 + 1](sum) -- fault
            end
            return sum
        end
        steady(1e5)
        dispatch(1e5)
    """
    row = first_row(luajit.record(program).report("--view", "deopts"))
    assert re.search(rf"dispatch program.lua:{luajit.line('fault')} .*called function", row)


def test_a_branch_is_reported_at_its_condition(luajit):
    program = """
        local sum = 0
        for i = 1, 205 do -- loop
            if i <= 200 then -- condition
                sum = sum + 1
            else
                sum = sum + 2
            end
        end
    """
    profile = luajit.record(program)
    assert profile.rows("select site_line, reason, count from deopts where kind = 'one'") == [
        (luajit.line("condition"), "a branch went the other way", 5)
    ]


def test_exits_count_the_frames_and_sunk_objects_that_they_rebuild(luajit):
    program = """
        local kept
        local function keep_last(point, i) if i > 100 then kept = point end end
        jit.opt.start("hotloop=40")
        for i = 1, 101 do keep_last({x = i}, i) end
    """
    group = dict(
        luajit.record(program).rows("select name, value from counters where grp = 'deopt'")
    )
    assert group.pop("values") >= 1
    assert group.pop("constants") >= 1
    assert group == {"deoptimisations": 1, "frames": 1, "objects": 1}


def test_a_function_that_is_stitched_around_is_named(luajit):
    program = """
        local function clean(n)
            for _ = 1, n do
                local _ = ("a b c"):rep(20):gsub("%s+", "") -- fault
            end
        end
        clean(50000)
    """
    profile = luajit.record(program)
    assert (
        "stitched: this use of string.gsub is not compiled",
        luajit.line("fault"),
    ) in profile.rows("select reason, cause_line from compilations")
    assert "string.gsub is not compiled" in profile.report("--view", "jit")


@pytest.mark.parametrize("limit", ["maxtrace=20", "maxmcode=64"])
def test_a_flush_names_the_limit_to_raise(luajit, limit):
    program = """
        local body = ("x = (x * 3 + i) % 1001 "):rep(30)
        local kept = {}
        for n = 1, 100 do
            kept[n] = loadstring("local x = 0 for i = 1, 100 do " .. body .. " end")
            kept[n]()
        end
    """
    profile = luajit.record(program, flags=[f"-O{limit}"])
    [(reason,)] = profile.rows("select distinct reason from deopts where kind = 'all'")
    assert f"raise -O{limit.split('=')[0]}" in reason


def test_a_megamorphic_argument_ranks_first(luajit):
    program = """
        local shapes = {}
        for i = 1, 6 do shapes[i] = setmetatable({size = i}, {__name = "Shape" .. i}) end
        local function scale(factor) return factor end
        local function either(value) return value end
        local function area(shape) return shape.size end -- fault
        for i = 1, 3000 do
            scale(i); either(i % 2 == 0 and i or "odd"); area(shapes[i % 6 + 1])
        end
    """
    profile = luajit.record(program, "--record", "types", "--type-limit", "1000")
    row = first_row(profile.report("--view", "types"))
    assert f"megamorphic shape area program.lua:{luajit.line('fault')}" in row
    assert "Shape" in row
    assert profile.rows("select operand, state, observations from sites order by line") == [
        ("factor", "monomorphic", 1000),
        ("value", "polymorphic", 1000),
        ("shape", "megamorphic", 1000),
    ]
