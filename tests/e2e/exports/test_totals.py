import pstats
from collections import Counter

import pytest
from exports.consumers import ANY_METRIC, FORMATS, READERS, chrome_events, export, exported
from exports.crafted import MS, NATIVE, REGION, SAMPLES, Function, Node, craft
from harness import LUAS, record

MAIN, PARSE, WALK = Function("main"), Function("parse", line=10), Function("walk", line=20)
FIND, BATCH = Function("find", "", 0, NATIVE), Function("batch", "", 0, REGION)
THREADS = {
    "main": [
        Node(1, MAIN, wall=1 * MS + 1, cpu=MS),
        Node(2, PARSE, calls=3, wall=20 * MS, cpu=10 * MS, allocs=5, bytes=500),
        Node(3, FIND, calls=5_000_000_000, wall=300 * MS, cpu=300 * MS),
        Node(2, BATCH),
        Node(3, WALK, calls=2, wall=4000 * MS, allocs=1, bytes=64, deopts=7),
        Node(4, WALK, calls=6, wall=50_000 * MS, cpu=7 * MS),
    ],
    "worker": [Node(1, WALK, wall=600 * MS), Node(2, FIND, wall=70 * MS)],
}
OWN = {"main": MS + 1, "parse": 20 * MS, "find": 370 * MS, "walk": 54_600 * MS}
TOTAL = {
    "main": 54_321 * MS + 1,
    "parse": 320 * MS,
    "find": 370 * MS,
    "batch": 54_000 * MS,
    "walk": 54_670 * MS,
}


@pytest.fixture
def profile(tmp_path):
    return craft(tmp_path / "café profile.vms", THREADS)


@pytest.mark.parametrize("format", FORMATS)
def test_consumers_see_each_self_time_and_count_recursion_once(profile, format):
    figures = exported(profile, format)
    assert figures.own == OWN
    del figures.total["(thread)"]
    assert figures.total == TOTAL


@pytest.mark.parametrize("format", ANY_METRIC)
@pytest.mark.parametrize(
    "metric, units, expected",
    [
        ("cpu", {"nanoseconds"}, {"main": MS, "parse": 10 * MS, "find": 300 * MS, "walk": 7 * MS}),
        ("alloc-bytes", {"bytes"}, {"parse": 500, "walk": 64}),
        ("deopts", {"count", "none"}, {"walk": 7}),
    ],
)
def test_a_metric_keeps_its_weights_and_its_unit(profile, format, metric, units, expected):
    figures = exported(profile, format, metric=metric)
    assert figures.own == expected
    assert figures.unit in (units if format in ("pprof", "speedscope") else {None})


@pytest.mark.parametrize("format", ["pprof", "callgrind"])
def test_a_format_for_several_metrics_holds_all_that_were_recorded(profile, format):
    path, _ = export(profile, format)
    assert READERS[format](path, "allocs").own["parse"] == 5
    assert READERS[format](path, "calls").own["find"] == 5_000_000_001


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "filter, expected",
    [
        (["--focus", "parse"], {"parse": 20 * MS, "find": 300 * MS}),
        (["--region", "batch"], {"walk": 54_000 * MS}),
        (["--thread", "worker", "--hide-library"], {"walk": 670 * MS}),
    ],
)
def test_filters_apply(profile, format, filter, expected):
    assert exported(profile, format, *filter).own == expected


def test_pstats_has_calls_recursion_and_callers(profile):
    stats = pstats.Stats(str(export(profile, "pstats")[0])).stats
    walk = ("app.lua", 20, "walk")
    assert stats[walk][:2] == (3, 9)
    assert stats[walk][4] == {("~", 0, "batch"): (2, 2, 4.0, 54.0), walk: (6, 0, 50.0, 0.0)}
    assert stats["~", 0, "find"][1] == 5_000_000_001


def test_callgrind_has_the_calls_of_each_edge(profile):
    assert "\ncalls=5000000000 0\n" in export(profile, "callgrind")[0].read_text()


def test_chrome_says_that_a_tree_is_not_a_timeline(profile):
    path, messages = export(profile, "chrome")
    assert "--record trace" in messages
    names = [e["args"]["name"] for e in chrome_events(path) if e["name"] == "thread_name"]
    assert [name.split()[0] for name in names if "not in order" in name] == ["main", "worker"]


@pytest.mark.parametrize("format", ["callgrind", "pstats"])
def test_without_calls_times_are_right_and_the_counts_are_explained(tmp_path, format):
    nodes = [Node(1, MAIN, calls=0, wall=MS), Node(2, WALK, calls=0, wall=5 * MS)]
    sampled = craft(tmp_path / "sampled.vms", nodes, features=SAMPLES)
    assert exported(sampled, format).own == {"main": MS, "walk": 5 * MS}
    assert "calls were not recorded" in export(sampled, format)[1]


@pytest.mark.parametrize("format", FORMATS)
def test_a_profile_with_no_time_still_opens(tmp_path, format):
    assert not exported(craft(tmp_path / "idle.vms", [Node(1, MAIN)]), format).own


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    program = """
        local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end
        local function words() for i = 1, 30000 do local _ = ("x"):rep(50) .. i end end
        fib(25) words()
    """
    command = [LUAS["5.4"], "-e", program]
    return record(tmp_path_factory.mktemp("real"), command, "--record", "calls,alloc")


@pytest.mark.parametrize("format", FORMATS)
def test_a_real_run_has_the_totals_of_the_report_without_the_profiler(real_run, format):
    rows = real_run.rows("select function, self_ns from functions where function != '(profiler)'")
    expected = Counter()
    for name, self_ns in rows:
        expected[name] += self_ns or 0
    own = exported(real_run.path, format).own
    assert own.total() == expected.total() > 0
    assert own["fib"] == expected["fib"]
