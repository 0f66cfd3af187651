"""Allocations, censuses and collections, which LuaJIT's allocator does not describe."""

import pytest
from harness import vmscope

MAKER = """
    local kept = require("table.new")(5000, 0) -- first
    local function make(i)
        kept[i] = {} -- table
    end
    local function others(i)
        kept[i] = function() end
        kept[i] = "text " .. i
        kept[i] = coroutine.create(make)
        kept[i] = newproxy()
        kept[i] = ffi.new("double[4]")
    end
    for i = 1, 5000 do make(i) end
    for i = 1, 300 do others(i) end
"""


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("features", ["samples,alloc", "calls,alloc"])
def test_n_objects_are_reported_as_n_with_their_types(luajit, features):
    profile = luajit.record(MAKER, "--record", features)
    tables = profile.rows(f"""
        select sum(count), sum(bytes) from allocations
        where type = 'table' and function in ('make', '(main chunk)')
        and site_line >= {luajit.line("first")}""")
    assert tables == [(5001, 5001 * 64)]
    assert luajit.line("table") == profile.value(
        "select min(site_line) from allocations where function = 'make' and tier = 'interp'"
    )
    counts = dict(profile.rows("select type, sum(count) from allocations group by 1"))
    for kind in ("function", "string", "thread", "stack", "userdata", "cdata"):
        assert 300 <= counts[kind] < 600, kind
    compiled = profile.value("select total(count) from allocations where tier like 'jit%'")
    assert compiled > 4500 if "samples" in features else compiled == 0
    assert profile.value("select sum(replaced) from allocations") is None


def test_a_tables_storage_is_no_object_whatever_it_holds(luajit):
    program = """
        local keys, kept = {}, {}
        for i = 1, 3000 do keys[i], kept[i] = "key " .. i, {} end
        local function fill()
            for i = 1, 3000 do kept[i][keys[i]] = 0 end
        end
        fill()
    """
    profile = luajit.record(program, "--record", "alloc", flags=["-joff"])
    made = "select type, sum(count) from allocations where function = 'fill' group by 1"
    assert profile.rows(made) == [("storage", 3000)]


def test_the_census_agrees_with_luajits_own_count_and_finds_the_leak(luajit):
    program = """
        local leaked = {}
        local function leak(i) leaked[i] = ("x"):rep(1000) .. i end
        for i = 1, 5000 do leak(i); local _ = {i, {}} end
        collectgarbage()
        require("vmscope").census()
        print(collectgarbage("count") * 1024)
    """
    profile = luajit.record(program, "--record", "live", flags=["-joff"])
    requested = "census = (select id from censuses where reason = 'request')"
    live = profile.value(f"select sum(bytes) from live where {requested}")
    assert live == pytest.approx(float(profile.run.stdout), rel=0.01)
    assert profile.rows(
        f"select function, type, mutable, count from live where {requested} and bytes > 1e6"
    ) == [("leak", "string", 0, 5000)]


def test_each_cycle_has_a_row_and_frees_have_ages(luajit):
    program = """
        jit.off()
        collectgarbage(); collectgarbage("stop")
        local function some(n) local t = {} for i = 1, n do t[i] = newproxy() end return t end
        local old, survivors = some(100), some(200)
        some(300)
        for _, drop in ipairs {function() survivors = nil end, function() old = nil end, print} do
            collectgarbage(); collectgarbage("stop")
            drop()
        end
    """
    profile = luajit.record(program, "--record", "live,gc")
    ages = dict(
        profile.rows("select age, sum(count) from frees where type = 'userdata' group by 1")
    )
    assert ages == {"young": 300, "survivor": 200, "old": 100}
    assert profile.rows("select count(*), min(estimated), max(max_pause_ns) from gcs") == [
        (4, 1, None)
    ]


def test_incremental_cycles_agree_with_a_finaliser_that_counts_them(luajit):
    program = """
        local cycles, kept = 0, {}
        local function watch()
            getmetatable(newproxy(true)).__gc = function() cycles = cycles + 1; watch() end
        end
        for i = 1, 5000 do kept[i] = {} end
        watch()
        for i = 1, 5e5 do kept[i % 5000 + 1] = {} end
        print(cycles)
    """
    profile = luajit.record(program, "--record", "gc")
    [(cycles, cleared)] = profile.rows("select count(*), sum(cleared_bytes) from gcs")
    assert cycles == pytest.approx(int(profile.run.stdout), abs=6)
    assert cycles > 20
    assert cleared == pytest.approx(5e5 * 64, rel=0.05)


def tables_by_path(profile):
    """Tables made in `make`, by the outermost of its callers under the main chunk, and depth."""
    return profile.rows("""
        with recursive under(id, top) as (
            select n.id, f.function from nodes n join functions f on f.id = n.function_id
            where n.depth = 2
            union all select n.id, top from nodes n join under on n.parent = under.id)
        select top, n.depth, sum(a.count) from allocations a
        join nodes n on n.id = a.node join under on under.id = n.id
        where a.function = 'make' and a.type = 'table' group by 1, 2 order by 1, 2""")


@pytest.mark.parametrize("depth", [5, 3000])
def test_allocations_have_their_whole_path_when_only_its_far_end_changes(luajit, depth):
    program = f"""
        local function make() local _ = {{}} end
        local function descend(n) if n == 0 then make() else descend(n - 1) end end
        local worker = coroutine.wrap(function() while true do make(); coroutine.yield() end end)
        local function left() descend({depth}) end
        local function right() descend({depth}) end
        local function resume_left() worker() end
        local function resume_right() worker() end
        for i = 1, 90 do (i % 3 == 0 and left or right)() end
        for i = 1, 90 do (i % 3 == 0 and resume_left or resume_right)() end
    """
    profile = luajit.record(program, "--record", "alloc", flags=["-joff"])
    assert tables_by_path(profile) == [
        ("left", depth + 4, 30),
        ("resume_left", 5, 30),
        ("resume_right", 5, 60),
        ("right", depth + 4, 60),
    ]


@pytest.mark.parametrize("features", ["alloc", "calls,alloc"])
def test_a_librarys_allocations_reach_the_line_that_called_it(luajit, features):
    program = """
        package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
        local json = require "dkjson"
        local function view()
            for _ = 1, 100 do
                json.decode("[[], []]") -- three
                json.decode("[[], [], [], []]") -- five
            end
        end
        view()
    """
    profile = luajit.record(program, "--record", features, flags=["-joff"])
    sql = """select site_line, sum(count) from allocations
             where function = 'view' and type = 'table' group by 1"""
    rows = vmscope("query", "--hide-library", profile.path, sql).stdout.splitlines()
    tables = dict(map(int, row.split("\t")) for row in rows)
    assert tables[luajit.line("five")] - tables[luajit.line("three")] == 200


def test_a_function_without_source_may_be_named_where_the_stack_has_to_grow(luajit):
    program = """
        local function dive(n, f) if n == 0 then f() else dive(n - 1, f) end return n end
        for depth = 1, 150 do
            local f = loadstring("return function() end", "=chunk" .. depth)()
            coroutine.wrap(dive)(depth, f)
        end
    """
    profile = luajit.record(program, "--record", "calls,alloc")
    assert profile.value("select sum(calls) from functions where file like 'chunk%'") == 2 * 150


@pytest.mark.parametrize("features", ["alloc", "live"])
def test_recording_memory_brings_samples_and_leaves_the_jit_on(luajit, features):
    profile = luajit.record("spin(0.1) print((jit.status()))", "--record", features)
    assert profile.run.stdout == "true\n"
    assert profile.value("select count(*) from functions where samples > 0") > 0
