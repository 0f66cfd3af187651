"""Each frame's line reaches the formats that have a place for it."""

import json
import re
from collections import Counter

import pytest
from exports.consumers import FORMATS, export, exported
from exports.server import CALLS_DISTORT, craft_server
from harness import Profile, execute, vmscope

FILTERS = [[], ["--hide-library"], ["--from", "0.25", "--to", "1.25", "--state", "running,lock"]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return craft_server(tmp_path_factory.mktemp("server") / "server.vms")


def query(server, sql, options):
    rows = [
        row.split("\t")
        for row in vmscope("query", server, sql, "--no-idle", *options).stdout.splitlines()
    ]
    return {tuple(key): int(value) for *key, value in rows if int(value)}


def pprof_lines(path):
    top = execute("go", "tool", "pprof", "-top", "-lines", "-unit=ns", "-nodefraction=0", path)
    row = r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+%  (.+) \S+:(\d+)$"
    rows = re.findall(row, top.stdout, re.M)
    return ({(name, line): int(row[i]) for *row, name, line in rows} for i in (0, 1))


def speedscope_lines(path):
    document = json.loads(path.read_text())
    frames = [(frame["name"], str(frame.get("line"))) for frame in document["shared"]["frames"]]
    own, total = Counter(), Counter()
    for profile in document["profiles"]:
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            own[frames[stack[-1]]] += weight
            total.update({frames[frame]: weight for frame in stack})
    return own, total


def callgrind_lines(path):
    own, total, names, is_call = Counter(), Counter(), {}, False
    for text in path.read_text().splitlines():
        if named := re.fullmatch(r"(c?)fn=(\(\d+\)) ?(.*)", text):
            names.setdefault(named[2], named[3])
            if not named[1]:
                function = names[named[2]]
        elif text[:1].isdigit():
            line, wall = text.split()[:2]
            own[function, line] += 0 if is_call else int(wall)
            total[function, line] += int(wall)
        is_call = text.startswith("calls=")
    return own, total


@pytest.mark.parametrize("options", FILTERS, ids=" ".join)
@pytest.mark.parametrize("read", [pprof_lines, speedscope_lines, callgrind_lines])
def test_lines_have_the_self_and_total_of_the_table(server, read, options):
    own, total = read(export(server, read.__name__.removesuffix("_lines"), *options)[0])
    lines = "select function, site_line, {} from lines where site_line and {}"
    expected = query(server, lines.format("self_ns - native_ns", "1"), options)
    assert len(expected) > 3
    assert {key: own[key] for key in expected} == expected
    # The tools differ in which line of a recursive function they charge.
    expected = query(server, lines.format("total_ns", "function != 'walk'"), options)
    assert {key: total[key] for key in expected} == expected


@pytest.mark.parametrize("options", FILTERS[::2], ids=" ".join)
@pytest.mark.parametrize("format", FORMATS)
def test_functions_keep_their_totals_though_split_by_line(server, format, options):
    figures = exported(server, format, "--no-idle", *options)
    del figures.total["(thread)"]
    for shown, column in (figures.own, "self_ns"), (figures.total, "total_ns"):
        sql = f"select function, {column} from functions where kind != 'phase'"
        assert {(name,): value for name, value in shown.items()} == query(server, sql, options)


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "sqlite"])
def test_await_time_is_a_metric(server, format):
    own = exported(server, format, metric="await").own
    expected = query(server, "select function, self_await_ns from functions", [])
    assert {(name,): value for name, value in own.items()} == expected != {}


def test_callgrind_keeps_the_count_of_calls_made_from_several_lines(server):
    counts = re.findall(r"^calls=(\d+)", export(server, "callgrind")[0].read_text(), re.M)
    assert sum(map(int, counts)) == Profile(server).value("select sum(calls) from functions")


def test_cut_stacks_keep_their_weight_among_stacks_with_lines(server):
    whole = exported(server, "speedscope").own.total()
    cut = exported(server, "speedscope", "--max-depth", "4")
    assert cut.own.total() == whole
    assert cut.stacks == exported(server, "folded", "--max-depth", "4").stacks


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "sqlite"])
def test_distorted_times_are_marked(server, tmp_path, format):
    def marks(profile):
        path, messages = export(profile, format)
        shown = path.read_bytes()
        if format == "pprof":
            shown = execute("go", "tool", "pprof", "-comments", path).stdout.encode()
        return "distorted" in messages, b"distorted" in shown

    has_a_place = format not in ("folded", "pstats")
    assert marks(craft_server(tmp_path / "hooked.vms", flags=CALLS_DISTORT)) == (True, has_a_place)
    assert marks(server) == (False, False)
