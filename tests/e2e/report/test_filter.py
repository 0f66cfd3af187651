"""Under every filter, the page computes the figures that the command gives."""

import re
import shlex
from urllib.parse import urlencode

import pytest
from exports.consumers import Figures
from exports.server import CALLS_DISTORT, craft_server
from harness import PYTHONS, Profile, record, vmscope
from report.browsing import PROGRAMS, UNTIL_DRAWN, typed, write_report
from report.chromium import WAIT_FOR_FIRST_DRAW
from selenium.webdriver import Keys

FILTERS = [
    {},
    {"process": 2},
    {"thread": 3},
    {"region": "GET /index"},
    {"from": 0.5, "to": 1.5},
    {"from": 0.25, "to": 1.25},
    {"state": "running"},
    {"state": "global-lock,lock"},
    {"library": "hide", "stage": "steady"},
    {"idle": "show"},
    {"process": 1, "region": "GET /show", "from": 1, "state": "running,blocked", "library": "hide"},
]
SWITCHES = {"library": ["--hide-library"], "idle": ["--idle"]}
WITHOUT_PROFILER = "function != '(profiler)'"


def options_of(settings):
    words = []
    for key, value in settings.items():
        words += SWITCHES.get(key, [f"--{key}", value])
    return words if "idle" in settings else [*words, "--no-idle"]


class Both:
    """The page and the command, under one filter."""

    def __init__(self, page, profile, report, settings):
        self.page, self.profile, self.report, self.settings = page, profile, report, settings

    def show(self, name, **own):
        return self.page.open(self.report, f"{name}?{urlencode(self.settings | own)}")

    def query(self, sql):
        output = vmscope("query", self.profile.path, sql, *options_of(self.settings)).stdout
        return [tuple(map(typed, line.split("\t"))) for line in output.splitlines()]

    def terminal(self, *options):
        return self.profile.report(*options, *options_of(self.settings))


@pytest.fixture(params=FILTERS, ids=urlencode)
def both(request, page, server, server_report):
    return Both(page, server, server_report, request.param)


# One request to the browser for all metrics, since each request costs more than a drawing does. The
# event is sent at once, so that the browser need not paint the views in between.
READ_EACH_METRIC = """
const [query, metrics, done] = arguments;
const show = async (view) => {
    history.replaceState(null, "", `#${view}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
    await null;
    if (document.querySelector("main").dataset.address !== location.hash) await untilDrawn();
};
const all = (selector) => [...document.querySelectorAll(selector)];
(async () => {
    const shown = {};
    for (const metric of metrics) {
        await show(`functions?${query}&metric=${metric}`);
        const rows = all("#functions tbody tr")
            .map(({cells}) => [...cells].map((it) => it.dataset.value));
        await show(`flame?${query}&metric=${metric}`);
        shown[metric] = [rows, Number(all(".frame")[0].dataset.value), all("#absence").length > 0];
    }
    done(shown);
})();
"""
METRICS = "calls wall cpu raw-wall raw-cpu samples allocs alloc-bytes live live-bytes".split()
METRICS += ["lock-waits", "lock-time", "deopts", "await"]


def test_functions_and_flame_graph_under_each_metric(both):
    driver = both.show("overview").driver
    script = UNTIL_DRAWN + READ_EACH_METRIC
    shown = driver.execute_async_script(script, urlencode(both.settings), METRICS)
    for metric, (rows, whole, is_absent) in shown.items():
        options = "-f", "folded", "-m", metric, "-o", "-", *options_of(both.settings)
        stacks = vmscope("export", both.profile.path, *options, status=None).stdout.splitlines()
        # The page has call paths only for the peak's census, which these stretches end before.
        # Nor does it know which live objects are from start-up.
        if not stacks or (metric.startswith("live") and {"to", "stage"} & both.settings.keys()):
            assert is_absent, metric
            continue
        figures = Figures()
        for stack, value in (line.rsplit(" ", 1) for line in stacks):
            figures.add_stack(stack.split(";"), int(value))
        assert whole == figures.own.total(), metric
        if "(thread)" in figures.total:
            figures.total["(thread)"] = whole
        assert {name: (int(own), int(total)) for name, own, total, *_ in rows if total != "0"} == {
            name: (figures.own[name], total) for name, total in figures.total.items()
        }, metric


def test_states_and_holders(both):
    page = both.show("overview")
    by_state = both.query("select sum(time_ns) from states where state != 'await' group by state")
    assert sorted(page.figures("slice", "#states").values()) == sorted(n for (n,) in by_state)
    holders = "select holder, sum(time_ns) from states where state = 'global-lock' group by 1"
    if "process" in both.settings or "thread" in both.settings:
        assert sorted(page.rows("holders", "waited")) == sorted(r[1:] for r in both.query(holders))
    else:
        assert sorted(page.rows("holders", "thread", "waited")) == both.query(holders)


def ranked_in_page(page, table, figure):
    """A table's title, and for each row its cost, name, place and callee, as they are shown."""
    page.all_rows(table)
    parts = f"[data-column={figure}]", "a", ".place", "[data-column=callee]"
    rows = page.each(
        f"#{table} tbody tr", f"{list(parts)}.map((part) => it.querySelector(part)?.innerText)"
    )
    title = page.each(f"#{table}", "it.closest('.card').firstChild.textContent")[0]
    return title, [
        (re.sub(r"<?\d+\.\d%$", "", cost) if cost.endswith("%") else cost, *rest)
        for cost, *rest in rows
    ]


def percents(texts):
    return sorted(float(text.strip("<%")) for text in texts)


def ranked_in_summary(summary, title):
    rows = summary.split(f"{title}:\n")[1].split("\n\n")[0].splitlines()[1:]
    return [re.split(r"\s{2,}", row.strip()) for row in rows]


def test_overview_gives_the_summarys_answer(both):
    page, summary = both.show("overview"), both.terminal("--limit", "0")
    title, rows = ranked_in_page(page, "own", "total")
    printed = ranked_in_summary(summary, title)
    assert sorted(
        (cost, name, place.split("/")[-1], callee) for cost, name, place, callee in rows
    ) == sorted(
        (cost, name, place.split("/")[-1], callee) for _, cost, name, place, _, callee in printed
    )
    assert percents(page.texts("#own .share")) == pytest.approx(
        percents(row[0] for row in printed), abs=0.11
    )
    title, rows = ranked_in_page(page, "hottest", "self")
    printed = [row for row in ranked_in_summary(summary, title) if row[1] != "0"]
    assert (
        sorted(row[:2] for row in rows if row[0])
        == sorted((row[1], row[-1 - (":" in row[-1])]) for row in printed)
        != []
    )

    stats = page.figures("stat")
    [(elapsed,)] = both.query("select value from meta where key = 'elapsed_ns'")
    is_estimate = page.text("[data-stat=Elapsed]").startswith("~")
    assert stats["Elapsed"] == pytest.approx(elapsed, rel=0.1 if is_estimate else 0)
    summary = " ".join(summary.split())
    if "CPU time" in stats and not page.text("[data-stat^=CPU]").startswith("~"):
        assert f"({page.text('[data-stat^=CPU]').strip()} of CPU)" in summary
    assert re.findall(r"Start-up: (\S+ \S+)", summary) == re.findall(
        r"Start-up took (\S+ \S+)", page.text()
    )


def test_idle_time_is_one_line_until_it_is_switched_on(page, server, server_report):
    page.open(server_report, "overview")
    said = re.search(r"Idle: (.*), left out .*?\)\.(.*?else\.)", " ".join(server.report().split()))
    assert f"{said[1]}.{said[2]}" in page.text("#idle")
    assert "Idle" not in page.figures("slice", "#states")
    page.click("#idle button")
    assert page.text("#active code") == "--idle"
    idle = server.value("select sum(time_ns) from states where state = 'idle'")
    assert page.figures("slice", "#states")["Idle"] == idle
    assert page.open(server_report, "flame?thread=1").frames(0) == [("all", 2_000_000_000)]


def test_lines_and_callers(both, server):
    name = "list" if both.settings.get("region") == "GET /index" else "walk"
    page = both.show("functions", fn=server.of(name, "id"))
    columns = "line", "self-wall", "total-wall"
    assert sorted(page.rows("lines", *columns)) == both.query(
        f"select site_line, self_ns, total_ns from lines where function = '{name}' and site_line"
        " order by 1"
    )
    if "running" in both.settings.get("state", "running"):
        assert sorted(page.rows("lines", "line", "self-cpu", "total-cpu")) == both.query(
            f"select site_line, self_cpu_ns, total_cpu_ns from lines where function = '{name}'"
            " and site_line order by 1"
        )
    for table, near, far in ("callers", "callee", "caller"), ("callees", "caller", "callee"):
        assert sorted(page.rows(table, "function", "total")) == both.query(
            f"select f.function, e.total_ns from edges e join functions f on f.id = {far}_id"
            f" join functions own on own.id = {near}_id where own.function = '{name}' order by 1"
        )


def test_allocations_locks_and_jit_events(both):
    by_line = "group by function_id, site_line"
    page = both.show("memory")
    assert sorted(page.all_rows("allocations", "function", "count", "amount")) == sorted(
        both.query(f"select function, sum(count), sum(bytes) from allocations {by_line}")
    )
    assert sorted(both.show("jit").all_rows("jit-one", "function", "count")) == sorted(
        both.query(f"select function, sum(count) from deopts {by_line}")
    )
    waiters = both.show("locks").all_rows("waiters", "count", "amount")
    [(waits, waited)] = both.query("select total(waits), sum(wait_ns) from locks")
    assert [sum(column) for column in zip(*waiters, strict=True)] == (
        [float(waits), waited] if waited else []
    )
    printed = " ".join(both.terminal("--view", "locks", "--limit", "0").split())
    for place in page.texts("#waiters .place"):
        assert place in printed


def test_regions_their_slowest_runs_and_tasks(both, server):
    page = both.show("regions", of=server.of("GET /show", "id"))
    columns = "name", "count", "total_ns", "p50_ns", "p99_ns", "max_ns"
    if "running" in both.settings.get("state", "running"):
        columns += ("cpu_ns",)
    if "state" not in both.settings:
        columns += ("await_ns",)
    expected = both.query(f"select {', '.join(columns)} from regions where count order by 1")
    assert sorted(row for row in page.rows("regions", *columns) if row[1]) == expected != []

    name = "GET /index" if both.settings.get("region") == "GET /index" else "GET /show"
    assert f"The slowest runs of {name}" in page.text()
    slowest = f"from instances where region = '{name}'"
    assert page.rows("runs", "start", "duration")[:-1] == both.query(
        f"select start_ns, duration_ns {slowest} order by rank"
    )
    [(first,)] = both.query(f"select id {slowest} and rank = 1")
    costs = page.all_rows("costs", "function", "state", "run-1")
    assert sorted(row for row in costs if row[2]) == both.query(
        f"select function, state, sum(time_ns) from instance_parts where instance = {first}"
        " group by 1, 2 order by 1, 2"
    )
    explained = both.terminal("--view", "regions").split(f"slowest runs of {name}")
    if "state" not in both.settings:
        means = [page.text(f"#costs td[data-column={key}_ns]") for key in ("slowest", "others")]
        assert " ".join(means) in " ".join(explained[1].split())
        assert sorted(page.rows("awaits", "function", "amount")) == both.query(
            "select function, sum(time_ns) from states where state = 'await' group by 1"
            if "library" in both.settings
            else "select replace(function, 'query', 'list'), sum(time_ns) from states"
            " where state = 'await' group by 1"
        )
    stalls = tuple(map(sum, zip(*page.rows("stalls", "count", "blocked"), strict=True)))
    assert [stalls] == both.query("select count(*), sum(duration_ns) from stalls")


def test_findings_are_the_commands_or_name_the_command(both):
    page = both.show("overview")
    printed = both.terminal("--view", "findings")
    if (
        len(both.settings) < 3
        and "from" not in both.settings
        and "," not in both.settings.get("state", "")
    ):
        assert [(what,) for what in page.texts(".finding h3")] == both.query(
            "select what from findings"
        )
    else:
        assert not page.texts(".finding")
        assert vmscope(*shlex.split(page.text(".unheld code"))[1:]).stdout == printed


def test_phases_tiers_counters_ages_and_sites(both):
    def assert_same(table, columns, sql):
        shown = page.all_rows(table, *columns.split())
        assert sorted(row for row in shown if row[-1]) == sorted(
            row for row in both.query(sql) if row[-1]
        )

    def assert_same_note(view):
        notes = re.findall(r"Note: (.* not recorded by .*)", both.terminal("--view", view))
        assert page.texts(".unfiltered") == notes

    page = both.show("overview")
    assert_same("phases", "name total_ns", "select name, total_ns from phases where name = '(gc)'")
    [(wall,)] = both.query(f"select sum(self_ns) from functions where {WITHOUT_PROFILER}")
    assert sum(page.figures("slice", "#parts").values()) == pytest.approx(wall, abs=20)
    page = both.show("jit")
    for column, tier in ("interpreted", "interp"), ("compiled", "jit"):
        assert_same(
            "tiers",
            f"function {column}",
            f"select function, self_ns from tiers where tier = '{tier}'",
        )
    assert_same("counters", "name value", "select grp || '.' || name, value from counters")
    assert_same("histogram-0", "low count", "select low, count from histograms")
    assert_same_note("counters")
    page = both.show("memory")
    assert_same(
        "ages",
        "type old count bytes",
        "select type, sum(count * (age = 'old')), sum(count), sum(bytes) from frees group by 1",
    )
    assert_same_note("frees")
    page = both.show("types")
    assert_same(
        "sites", "function state observations", "select function, state, observations from sites"
    )
    assert_same_note("types")


def test_await_time_shows_with_no_metric_chosen(page, server, server_report):
    awaited = server.of("walk", "await_ns")
    page.open(server_report, "flame")
    assert page.each(".flame [data-name=walk]", "Number(it.dataset.value)")[-1] == awaited
    assert ("walk", awaited) in page.view("functions").rows("functions", "function", "await")
    page.click("#functions a", "walk")
    assert (101, awaited) in page.rows("lines", "line", "total-await")


def test_growth_and_collections_read_as_in_the_terminal(both):
    page = both.show("memory")
    if "from" in both.settings:
        # This view takes censuses for --from and --to, so a page of the stretch stands in for it.
        grown = page.text("#grown")
        part = write_report(both.profile, *options_of(both.settings), name="part.html")
        assert page.open(part, "memory").text("#grown") == grown != "0 B"
        part.unlink()
    elif "running" in both.settings.get("state", "running"):
        grown = re.search(r"grew\s+by\s+([\d.]+\s+\w+)", both.terminal("--view", "growth"))[1]
        assert page.text("#grown") == "+" + " ".join(grown.split())
    else:
        assert "filtered out" in page.text()
    page = both.show("collections")
    [(count, time)] = both.query("select count(*), sum(duration_ns) from gcs")
    stats = page.figures("stat")
    assert (stats.get("Collections", 0), stats.get("Time collecting")) == (count, time)
    assert len(page.all_rows("gcs", "seq")) == count
    if count:
        shown, share = re.fullmatch(r"(\S+ \S+) (.*)", page.text("[data-stat^=Time]")).groups()
        assert f"took {shown}" in " ".join(both.terminal("--view", "gc").split())
        [(elapsed,)] = both.query(
            "select sum(duration_ns) from processes where id in (select process from gcs)"
        )
        assert float(share.split("%")[0]) == pytest.approx(100 * time / elapsed, abs=0.051)


@pytest.mark.statistical
def test_real_threads_agree_in_a_stretch(page, tmp_path):
    command = [PYTHONS["3.13"], PROGRAMS / "orders.py"]
    profile = record(tmp_path, command, "--record", "samples,live", "--flush", "0.05")
    end = profile.value("select max(start_ns + duration_ns) from processes") // 10**7 / 100
    both = Both(page, profile, write_report(profile), {"from": 0.02, "to": end, "library": "hide"})
    stats = both.show("overview").figures("stat")
    [(cpu,)] = both.query(f"select sum(self_cpu_ns) from functions where {WITHOUT_PROFILER}")
    [(allocated,)] = both.query("select sum(bytes) from allocations")
    [(of_process,)] = both.query("select sum(cpu_ns) from processes")
    assert stats["CPU time"] == pytest.approx(of_process, rel=0.2)
    # Each side rounds the parts of an update that the stretch cuts.
    [(_, shown)] = both.show("flame", metric="cpu").frames(0)
    assert (shown, stats["Allocated"]) == pytest.approx((cpu, allocated), rel=0.001)


def test_bar_sets_the_address_and_follows_to_every_page(any_page, server, server_report):
    page = any_page.open(server_report, "flame?metric=cpu")
    page.choose("process", 1)
    page.choose("thread", 3)
    page.choose("region", "GET /index")
    page.choose("state", "running")
    for switch in "library", "stage", "idle":
        page.click(f"[name={switch}]")
    page.find("[name=from]").send_keys("0.5", Keys.ENTER)
    page.settle()
    options = shlex.split(page.text("#active code"))
    assert len(options) == 14
    sql = f"select sum(self_cpu_ns) from functions where {WITHOUT_PROFILER}"
    expected = [("all", int(vmscope("query", server.path, sql, *options).stdout))]
    assert page.frames(0) == expected

    for title in page.texts("nav a"):
        page.click("nav a", title)
        assert shlex.split(page.text("#active code")) == options, title
    page.click("nav a", "Flame graph")
    page.driver.refresh()
    page.driver.execute_async_script(WAIT_FOR_FIRST_DRAW)
    assert page.frames(0) == expected
    page.click("#active .clear")
    assert page.address == "#flame?metric=cpu"


@pytest.mark.parametrize("target", [".strip", ".lane", ".chart .u-over"])
def test_dragging_chooses_a_stretch_and_back_undoes_it(any_page, server_report, target):
    page = any_page.open(server_report, "timeline?idle=show")
    page.drag(target, 0.25, 0.75)
    start, end = map(
        float, re.fullmatch(r"#timeline\?idle=show&from=(.*)&to=(.*)", page.address).groups()
    )
    assert (start, end) == pytest.approx((0.5, 1.5), abs=0.03)
    assert set(page.rows("threads", "wall")) == {(round((end - start) * 1e9),)}
    assert "1.0 s" in page.texts(".axis span") and "0" not in page.texts(".axis span")
    page.back()
    assert set(page.rows("threads", "wall")) == {(2_000_000_000,)}


def test_page_says_when_the_filter_leaves_nothing(page, server_report):
    for view in "collections", "locks", "flame":
        assert "filtered out" in page.open(server_report, f"{view}?process=0&metric=cpu").text()
    page.click("main .clear")
    assert page.frames(0)[0][1] > 0


def test_threads_keep_their_ids_and_locks_their_processes(page, server_report):
    page.open(server_report, "timeline?process=2")
    assert sorted(page.texts("#threads a")) == ["pool #4 (pid 102)", "thread #5 (pid 102)"]
    page.open(server_report, "locks")
    assert sorted(page.rows("locks", "label", "pid")) == [("cache", 101), ("cache", 102)]
    assert "pool #2 (pid 101)" in page.text("#locks")


def test_charts_open_on_the_busiest_process(page, server_report):
    assert page.open(server_report, "timeline").each("[name=chart]", "it.value") == ["2"]


def test_distorted_times_are_marked_and_rank_nothing(page, tmp_path):
    profile = Profile(craft_server(tmp_path / "hooked.vms", flags=CALLS_DISTORT))
    report = write_report(profile)
    calls = profile.rows("select calls from functions where calls order by 1 desc")
    assert page.open(report, "overview").rows("hottest", "self")[:4] == calls[:4]
    assert "distorted" in page.text("#distorted")
    assert page.open(report, "flame").each("[name=metric]", "it.value") == ["calls"]
    assert page.open(report, "functions?metric=wall").rows("functions", "calls") == calls
    times = page.texts("#functions [data-column=total]")
    assert times and all(time.startswith("~") for time in times)
