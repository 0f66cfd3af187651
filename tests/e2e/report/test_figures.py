"""Every page shows the figures that `vmscope query` gives, on a profile from each runtime."""

import re
from collections import Counter

import pytest
from harness import BUILD, LUAJITS, LUAS, PYTHONS, RUBIES, Profile, record, vmscope
from report.browsing import PROGRAMS, typed, write_report

COMMON = "samples,alloc,live,gc,types"
RUNS = {
    "lua": ([LUAS["5.4"], PROGRAMS / "orders.lua"], f"{COMMON},calls"),
    "luajit": ([LUAJITS["debian"], PROGRAMS / "orders.lua", "8000"], COMMON),
    "luajit compiling": ([LUAJITS["debian"], PROGRAMS / "orders.lua", "80000"], "samples,jit"),
    "ruby": ([RUBIES["4.0"], PROGRAMS / "orders.rb"], f"{COMMON},calls,locks"),
    "python": ([PYTHONS["3.13"], PROGRAMS / "orders.py"], f"{COMMON},calls,locks,jit"),
}
WITHOUT_PROFILER = "function != '(profiler)'"


class WithoutIdleness(Profile):
    """The page leaves idle time out, and a query does so only when asked."""

    def rows(self, sql):
        output = vmscope("query", self.path, sql, "--no-idle").stdout
        return [tuple(map(typed, line.split("\t"))) for line in output.splitlines()]


def on(*runtimes):
    return pytest.mark.parametrize("runtime", runtimes or ["lua", "luajit", "ruby", "python"])


@pytest.fixture(scope="module")
def recordings():
    return {}


@pytest.fixture
def profile(runtime, recordings, tmp_path, page):
    """The runtime's profile, with its report open at the overview."""
    if runtime not in recordings:
        command, features = RUNS[runtime]
        made = record(tmp_path, command, "--record", features, "--rate", "1000", "--flush", "0.1")
        recordings[runtime] = WithoutIdleness(made.path), write_report(made)
    made, report = recordings[runtime]
    page.open(report, "overview")
    return made


def bare(row):
    """The page labels the collector's "mark" as "(gc: mark)", and the tables do not."""
    label = r"^\((?:native code at |[^:]*: )?(.*)\)$"
    return tuple(re.sub(label, r"\1", cell) if isinstance(cell, str) else cell for cell in row)


def assert_same(shown, queried):
    assert shown
    assert Counter(map(bare, shown)) == Counter(map(bare, queried))


@on()
def test_overview_splits_the_whole_wall_time(page, profile):
    def total(column):
        return profile.value(f"select sum({column}) from functions where {WITHOUT_PROFILER}")

    stats = page.figures("stat")
    assert stats["CPU time"] == profile.value("select sum(cpu_ns) from processes")
    assert stats.get("Calls") == total("calls")
    allocated = "select sum(bytes) from allocations where function is not '(profiler)'"
    assert stats["Allocated"] == profile.value(allocated)
    parts = page.figures("slice", "#parts")
    assert sum(parts.values()) == total("self_ns")
    assert parts.get("Off the CPU", 0) == total("max(0, self_ns - self_cpu_ns)")
    assert len(parts) > 1


@on()
def test_overview_lists_the_findings_of_the_table(page, profile):
    shown = zip(page.each(".finding", "it.dataset.rule"), page.texts(".finding h3"), strict=True)
    assert list(shown) == profile.rows("select rule, what from findings")


@on()
def test_function_table_has_every_function_by_self_time(page, profile):
    page.view("functions?metric=wall&functions-sort=self")
    shown = page.all_rows("functions", "function", "self", "total")
    assert shown == sorted(shown, key=lambda row: -row[1])
    assert_same(
        [row for row in shown if row[2] and row[0] != "(thread)"],
        profile.rows(
            "select function, self_ns, total_ns from functions"
            f" where total_ns and function != '(thread)' and {WITHOUT_PROFILER}"
        ),
    )


@on()
def test_function_page_has_its_callees_and_the_costs_of_its_lines(page, profile):
    [(name, function)] = profile.rows(
        "select function, id from functions where function like '%settle'"
        " order by total_ns - self_ns desc limit 1"
    )
    page.view("functions?metric=wall")
    page.all_rows("functions", "function")
    page.click(f"#functions a[href$='fn={function}']")
    assert page.text("h2") == name
    for table, near, far in ("callers", "callee", "caller"), ("callees", "caller", "callee"):
        assert_same(
            page.all_rows(table, "function", "total"),
            profile.rows(
                f"select function, e.total_ns from edges e join functions f on f.id = {far}_id"
                f" where {near}_id = {function} and (e.total_ns or e.calls)"
            ),
        )
    in_file = "where file like '%orders.%' and site_line group by 1"
    lines = page.rows("source", "line", "self-wall", "self-alloc-bytes")
    assert_same(
        [(line, time) for line, time, _ in lines if time],
        profile.rows(f"select site_line, sum(self_ns) as n from lines {in_file} having n"),
    )
    assert_same(
        [(line, size) for line, _, size in lines if size],
        profile.rows(f"select site_line, sum(bytes) as n from allocations {in_file} having n"),
    )
    path = profile.value(f"select path from functions where id = {function}")
    with open(path) as source:
        assert page.texts("#source .text") == source.read().splitlines()


@on()
def test_flame_graph_has_the_totals_of_each_depth(page, profile):
    page.view("flame?metric=wall")
    [(_, whole)] = page.frames(0)
    assert whole == profile.value(f"select sum(self_ns) from functions where {WITHOUT_PROFILER}")
    paths = profile.rows(
        "with recursive paths(id, path) as (select id, '' from nodes where depth = 0 union all"
        " select n.id, path || '.' || function_id from nodes n join paths p on n.parent = p.id)"
        " select n.depth, function, sum(n.total_ns) from paths p join nodes n on n.id = p.id"
        f" join functions f on f.id = function_id where {WITHOUT_PROFILER} group by p.path"
    )
    for depth in 1, 2, 3:
        assert_same(
            [frame for frame in page.frames(depth) if frame[1] > whole / 200],
            [(name, time) for at, name, time in paths if at == depth and time > whole / 200],
        )


@on()
def test_inverted_flame_graph_starts_from_what_each_function_allocates(page, profile):
    page.click("nav a", "Flame graph")
    page.choose("metric", "alloc-bytes")
    page.click(".switch button", "Inverted")
    [(_, whole)] = page.frames(0)
    assert_same(
        [frame for frame in page.frames(1) if frame[1] > whole / 200],
        profile.rows(
            "select f.function, sum(bytes) from allocations a join nodes n on n.id = node"
            " join functions f on f.id = n.function_id"
            f" group by f.id having sum(bytes) > {whole / 200}"
        ),
    )


@on()
def test_memory_page_has_allocations_live_data_growth_and_ages(page, profile):
    page.click("nav a", "Memory")
    assert_same(
        page.all_rows("allocations", "function", "count", "amount"),
        profile.rows(
            "select function, sum(count), sum(bytes) from allocations"
            " group by function_id, site_line"
        ),
    )
    assert_same(
        page.types("allocations"),
        profile.rows(
            "select type, sum(bytes) from allocations group by function_id, site_line, type"
        ),
    )
    assert_same(
        page.all_rows("ages", "type", "count"),
        profile.rows("select type, sum(count) from frees group by 1"),
    )
    (first,), _, (last,) = profile.rows("select id from censuses where reason = 'request'")
    page.choose("census", last)
    by_place = "group by function_id, site_line, type"
    assert_same(
        page.types("live"),
        profile.rows(f"select type, sum(bytes) from live where census = {last} {by_place}"),
    )
    assert_same(
        [row for row in page.types("growth") if row[1]],
        profile.rows(
            f"select type, sum(iif(census = {last}, bytes, -bytes)) as growth from live"
            f" where census in ({first}, {last}) {by_place} having growth"
        ),
    )


@on()
def test_collections_page_has_every_collection(page, profile):
    page.click("nav a", "Collections")
    assert_same(
        page.all_rows("gcs", "seq", "start_ns"), profile.rows("select seq, start_ns from gcs")
    )
    stats = page.figures("stat")
    assert [(stats["Collections"], stats.get("Longest pause"))] == profile.rows(
        "select count(*), max(max_pause_ns) from gcs"
    )
    assert page.texts(".chart canvas")


@on("luajit compiling", "python")
def test_jit_page_has_every_event(page, profile):
    page.click("nav a", "JIT")
    events = profile.rows(
        "select kind, function, sum(count) from"
        " (select * from deopts union all select * from compilations)"
        " group by kind, function_id, site_line, reason, cause_function_id, cause_line"
    )
    shown = [
        (kind, *row)
        for kind in {kind for kind, _, _ in events}
        for row in page.all_rows(f"jit-{kind}", "function", "count")
    ]
    assert_same(shown, events)


@on("luajit compiling")
def test_jit_page_has_tiers_and_counters(page, profile):
    page.click("nav a", "JIT")
    assert_same(
        [row for row in page.all_rows("tiers", "function", "compiled") if row[1]],
        profile.rows(
            "select function, sum(self_ns) from tiers where tier like 'jit%' and self_ns"
            " group by function_id"
        ),
    )
    assert_same(
        page.all_rows("counters", "name", "value"),
        profile.rows("select grp || '.' || name, value from counters"),
    )


@on("luajit compiling")
def test_colour_by_tier_tells_compiled_code_from_interpreted(page, profile):
    page.click("nav a", "Flame graph")
    colours = dict(page.each(".frame", "[it.dataset.name, it.style.background]"))
    tiers = profile.rows("select function, tier, max(self_ns) from tiers where function = 'price'")
    names = {"jit": "compiled", "jit-inlined": "compiled", "interp": "interpreter"}
    assert_same(
        [(name, colours[name]) for name, _, _ in tiers],
        [(name, f"var(--{names[tier]})") for name, tier, _ in tiers],
    )


def test_jit_page_has_the_histograms_of_a_vm(page, tmp_path):
    profile = record(tmp_path, [BUILD / "tests/report/probe_depths"])
    page.open(write_report(profile), "jit")
    assert page.rows("histogram-0", "low", "count") == [(0, 1), (1, 1), (2, 2), (4, 4), (8, 92)]
    assert page.texts("#histogram-0 .words")[-2:] == ["4 to 7", "8 or more"]


@on()
def test_types_page_puts_the_unstable_sites_first(page, profile):
    page.click("nav a", "Types")
    shown = page.all_rows("sites", "function", "operand", "state", "observations")
    assert_same(
        shown,
        profile.rows("select function, operand, state, observations from sites where observations"),
    )
    stable = [state == "monomorphic" for _, _, state, _ in shown]
    assert stable == sorted(stable)
    assert any(name.endswith("describe") and state == "megamorphic" for name, _, state, _ in shown)


@on("ruby", "python")
def test_locks_page_has_every_wait(page, profile):
    page.click("nav a", "Locks")
    assert_same(
        page.all_rows("locks", "label", "count", "amount"),
        profile.rows("select lock, sum(waits), sum(wait_ns) from locks group by 1"),
    )
    assert all(place.startswith("orders.") for place in page.texts("#waiters .place"))


@on()
def test_timeline_has_a_lane_for_each_thread_that_leads_to_its_flame_graph(page, profile):
    page.click("nav a", "Timeline")
    assert_same(
        page.all_rows("threads", "name", "start_ns"),
        profile.rows(
            "select name, start_ns from threads where id in (select thread from nodes n"
            f" join functions f on f.id = function_id"
            f" where n.self_ns + n.self_cpu_ns and {WITHOUT_PROFILER})"
        ),
    )
    assert page.texts(".lane span")
    page.click("#threads a")
    thread = page.address.removeprefix("#flame?thread=")
    page.choose("metric", "wall")
    time = profile.value(
        "select sum(n.self_ns) from nodes n join functions f on f.id = function_id"
        f" where thread = {thread} and {WITHOUT_PROFILER}"
    )
    assert page.frames(0) == [("all", time)]
