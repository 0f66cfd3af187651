import pytest
from harness import vmscope
from lua_runtimes import STOCK, by_function, call_paths, on, printed_numbers, with_prelude


def counts_by_line(profile, kind, table="allocations", where="1"):
    return dict(
        profile.rows(
            f"select site_line, sum(count) from {table} "
            f"where type = '{kind}' and file = 'main.lua' and {where} group by 1"
        )
    )


@pytest.mark.parametrize("features", ["calls,alloc", "samples,alloc"])
def test_n_objects_are_reported_as_n_at_their_lines(lua, features):
    profile = lua.record("""
        local function make(n)
          local kept
          for i = 1, n do
            if i % 4 == 0 then
              kept = {} -- rare
            else
              kept = {i, i} -- common
            end
            kept = function() return i end -- closure
            kept = "text " .. i -- joined
            kept = coroutine.create(make) -- task
          end
        end
        coroutine.wrap(make)(2000)
    """, features)  # fmt: skip
    where = "function = 'make'"
    assert counts_by_line(profile, "table", where=where) == {
        lua.line_of("rare"): 500,
        lua.line_of("common"): 1500,
    }
    assert counts_by_line(profile, "function", where=where) == {lua.line_of("closure"): 2000}
    upvalues = {} if lua.version == "5.3" else {lua.line_of("closure"): 2000}
    assert counts_by_line(profile, "upvalue", where=where) == upvalues
    assert counts_by_line(profile, "storage", where=where)[lua.line_of("common")] >= 1500
    assert counts_by_line(profile, "string", where=where)[lua.line_of("joined")] >= 2000
    threads = "select sum(count) from allocations where type = 'thread' and site_line = "
    assert profile.value(threads + str(lua.line_of("task"))) == 2000


@on("5.1-public", "5.4-public")
def test_the_public_api_counts_allocations_and_says_what_it_lacks(lua):
    profile = lua.record("local function make() for _ = 1, 999 do local _ = {} end end make()",
                         "calls,live")  # fmt: skip
    count = profile.value("select sum(count) from allocations where function = 'make'")
    assert 999 <= count < 1010
    assert "public API" in profile.value("select group_concat(text) from notes")


@on("5.1", "5.3", "5.4", "5.5", "5.4-public")
def test_allocated_less_freed_agrees_with_luas_own_count(lua):
    run = lua.run("""
        local vmscope = require "vmscope"
        collectgarbage()
        vmscope.start{record = "calls,live", output = "saved.vms"}
        local before = collectgarbage("count")
        local kept = {}
        for i = 1, 60000 do
          local item = {id = i, name = ("item %d"):format(i), get = function() return i end}
          if i % 3 == 0 then kept[#kept + 1] = item end
        end
        local grown = collectgarbage("count") - before
        vmscope.stop()
        print(grown * 1024)
    """)
    net = "select (select sum(bytes) from allocations) - (select sum(bytes) from frees)"
    assert lua.saved().value(net) == pytest.approx(float(run.stdout), rel=0.01)


@pytest.mark.statistical
def test_sampled_allocations_estimate_the_truth(lua):
    profile = lua.record(
        "local function make() for _ = 1, 300000 do local _ = {} end end make()",
        *("samples,alloc", "--alloc-rate", "4K"),
    )
    count = profile.value("select sum(count) from allocations where function = 'make'")
    assert count == pytest.approx(300_000, rel=0.1)


def test_sampled_allocations_are_marked_and_bring_no_calls(lua):
    profile = lua.record("for _ = 1, 30000 do local _ = {} end", "alloc", "--alloc-rate", "4K")
    assert profile.value("select min(estimated) from allocations") == 1
    assert profile.value("select sum(calls) from functions") is None


PATHS = """
    local function make() return {} end
    local function dive(n)
      if n > 0 then dive(n - 1) else make() end
    end
    local function left() dive(20) end
    local function right() dive(20) end
    local task = coroutine.wrap(function() while true do dive(5) coroutine.yield() end end)
    local function near() task() end
    local function far() task() end
    for _ = 1, 50 do
      left() right() right() near() far() far() far()
      pcall(function() dive(3) error() end)
    end
"""


@on(*STOCK, "5.2")
def test_allocations_have_the_same_paths_with_samples_as_with_calls(lua):
    def tables_by_path(features):
        profile = lua.record(PATHS, features)
        paths = call_paths(profile, "id")
        counts = dict(
            profile.rows(
                "select node, sum(count) from allocations "
                "where type = 'table' and function = 'make' group by 1"
            )
        )
        return {path: counts[node] for path, node in paths.items() if node in counts}

    sampled = tables_by_path("alloc")
    assert sampled == tables_by_path("calls,alloc")
    assert sorted(sampled.values()) == [50, 50, 50, 100, 150]


@pytest.mark.parametrize("features", ["alloc", "calls,alloc"])
def test_a_librarys_allocations_reach_the_calling_line(lua, features):
    profile = lua.record("""
        package.path = "/usr/share/lua/5.1/?.lua"
        local json = require "dkjson"
        local text = "[" .. ("{},"):rep(500) .. "{}]"
        for _ = 1, 3 do
          json.decode("[]")
          json.decode(text) -- most
        end
    """, features)  # fmt: skip
    query = "select site_line from allocations where type = 'table' group by file, site_line"
    top = vmscope("query", profile.path, "--hide-library", query + " order by sum(count) desc")
    assert int(top.stdout.split()[0]) == lua.line_of("most")


@pytest.mark.parametrize("ending", ["", "os.exit(0)"], ids=["close", "exit"])
def test_censuses_show_what_is_live_on_request_at_the_peak_and_at_exit(lua, ending):
    profile = lua.record(f"""
        kept = {{}}
        for i = 1, 1000 do kept[i] = {{}} end -- stays
        local big = {{}}
        for i = 1, 50000 do big[i] = {{}} end -- goes
        require("vmscope").census()
        big = nil
        collectgarbage() collectgarbage()
        {ending}
    """, "calls,live")  # fmt: skip
    stays, goes = lua.line_of("stays"), lua.line_of("goes")

    def tables_at(reason):
        census = f"census = (select id from censuses where reason = '{reason}')"
        counts = counts_by_line(profile, "table", "live", census)
        return counts.get(stays), counts.get(goes)

    assert tables_at("request") == (1000, 50000)
    assert tables_at("exit") == (1000, None)
    assert tables_at("peak")[1] > 35000
    mutable = dict(profile.rows("select distinct type, mutable from live"))
    assert (mutable["table"], mutable["string"]) == (1, 0)


def test_frees_have_ages_and_collections(lua):
    profile = lua.record("""
        collectgarbage() collectgarbage("stop")
        local function make(n) local list = {} for i = 1, n do list[i] = coroutine.create(make) end
          return list end
        local old = make(30)
        collectgarbage() collectgarbage("stop")
        local survivors = make(20)
        collectgarbage() collectgarbage("stop")
        make(10)
        old, survivors = nil, nil
        collectgarbage()
    """, "calls,live,gc")  # fmt: skip
    rows = profile.rows("select age, count, gc from frees where type = 'thread' order by count")
    last = profile.value("select max(seq) from gcs")
    assert rows == [("young", 10, last), ("survivor", 20, last), ("old", 30, last)]


def test_profiling_keeps_nothing_alive(any_lua):
    profile = any_lua.record("""
        local weak = setmetatable({}, {__mode = "v"})
        local function use(_) end
        local function fill()
          local class = {}
          weak.class, weak.object = class, setmetatable({}, class)
          weak.closure = (loadstring or load)("return 1")
          weak.task = coroutine.create(function() coroutine.yield() end)
          use(weak.object) pcall(weak.closure) coroutine.resume(weak.task)
          local function finalise() print("finalised") end
          if newproxy then getmetatable(newproxy(true)).__gc = finalise
          else setmetatable({}, {__gc = finalise}) end
        end
        collectgarbage("stop")
        fill()
        collectgarbage() collectgarbage()
        print(next(weak))
    """, "calls,samples,live,gc,types")  # fmt: skip
    assert profile.run.stdout == "finalised\nnil\n"


COUNT_CYCLES = """
    local cycles = 0
    local function watch()
      local function again() cycles = cycles + 1 watch() end
      if newproxy then getmetatable(newproxy(true)).__gc = again
      else setmetatable({}, {__gc = again}) end
    end
    watch()
    local kept = {}
    for i = 1, 200000 do kept[i %% %d + 1] = {i} end
    print(cycles)
    os.exit(0)
"""


def test_each_incremental_cycle_has_a_row(lua):
    mode = 'collectgarbage("incremental")' if lua.version >= "5.4" else ""
    profile = lua.record(mode + COUNT_CYCLES % 5000, "calls,gc")
    [cycles] = printed_numbers(profile)
    [(rows, full, estimated, cleared, sane)] = profile.rows(
        "select count(*), sum(is_full), min(estimated), sum(cleared_bytes), "
        "min(max_pause_ns between 1 and duration_ns and retained_bytes > 0) "
        "from gcs where cause = 'allocation'"
    )
    assert cycles > 5 and rows == pytest.approx(cycles, abs=2)
    assert (full, estimated, sane) == (pytest.approx(cycles, abs=2), 1, 1)
    assert cleared > 170_000 * 64


@on("5.4", "5.5")
def test_generational_collections_are_minor_or_full(lua):
    profile = lua.record('collectgarbage("generational")' + COUNT_CYCLES % 50000, "calls,gc")
    [cycles] = printed_numbers(profile)
    kinds = dict(
        profile.rows("select is_full, count(*) from gcs where cause = 'allocation' group by 1")
    )
    assert kinds[0] > 0 and kinds[1] > 0
    assert kinds[0] + kinds[1] == pytest.approx(cycles, abs=3)


@pytest.mark.statistical
@pytest.mark.parametrize("features", ["calls,gc", "samples,gc"])
def test_collection_time_leaves_the_running_function(lua, features):
    profile = lua.record(
        with_prelude("""
            if _VERSION >= "Lua 5.4" then collectgarbage("incremental") end
            local heap = {}
            for i = 1, 30000 do heap[i] = {{}} end
            -- So short a pause makes nearly all of churn's time the collector's.
            if _VERSION >= "Lua 5.5" then collectgarbage("param", "pause", 100)
              collectgarbage("param", "stepmul", 0)
            else collectgarbage("setpause", 100) collectgarbage("setstepmul", 1000) end
            if _VERSION == "Lua 5.4" then collectgarbage("incremental", 100, 1000, 20)
            elseif _VERSION < "Lua 5.4" then collectgarbage("setstepmul", 100000) end
            collectgarbage()
            local function churn()
              local stop = t.cpu() + 0.12
              repeat local _ = {} until t.cpu() > stop
            end
            churn()
            burn(0.12)
        """),
        features,
    )
    own = by_function(profile, "self_cpu_ns")
    assert own["(gc)"] > 60e6 > own.get("churn", 0)
    assert profile.of("burn", "total_cpu_ns") > 50e6
    timed = profile.value("select sum(duration_ns) from gcs")
    assert timed == pytest.approx(profile.of("(gc)", "self_ns"), rel=0.6)


@pytest.mark.statistical
@on("5.1", "5.3")
def test_sweeping_long_runs_of_garbage_counts_as_collection(lua):
    profile = lua.record(
        """
        local heap = {}
        for i = 1, 30000 do heap[i] = {} end
        local function churn() for _ = 1, 2000000 do local _ = {} end end
        churn()
        """,
        "calls,gc",
    )
    assert profile.of("(gc)", "self_cpu_ns") > 0.2 * profile.of("churn", "total_cpu_ns")


def test_the_timeline_follows_the_heap(lua):
    profile = lua.record(
        with_prelude("""
            kept = ("x"):rep(8e6)
            collectgarbage()
            print(collectgarbage("count") * 1024)
            t.sleep(0.05)
        """),
        "samples",
    )
    last = "select heap_bytes from timeline order by start_ns desc limit 1"
    assert profile.value(last) == pytest.approx(printed_numbers(profile)[0], rel=0.01)
