import pytest
from exports.consumers import chrome_events, export, exported
from harness import BUILD, LUAS, PYTHONS, execute, record, vmscope

PROGRAM = r"""
local vmscope = require "vmscope"
local function leaf() return ("x"):rep(2) .. "" end
local function inner() leaf() vmscope.mark("in\n\27[2J\255") end
local function outer() inner() leaf() end
outer()
vmscope.region("batch", function() leaf() end)
vmscope.mark("last")
"""


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    (folder / "main.lua").write_text(PROGRAM)
    return record(folder, [LUAS["5.4"], "main.lua"], "--record", "trace")


def events(profile, *options):
    """Each row as its seconds, thread, depth, kind and the rest."""
    lines = profile.report("--view", "events", *options).splitlines()
    return [line.split(None, 4) for line in lines if line.lstrip()[0].isdigit()]


def calls(profile, *options):
    return [
        f"{row[2]} {row[4].split()[0].rstrip(':')}"
        for row in events(profile, "--kind", "call", *options)
    ]


def test_kinds_are_chosen_and_marks_stay_text(profile):
    marks = [row[4].split(": ")[-1] for row in events(profile, "--kind", "mark")]
    assert marks == ["in\\n\\x1b[2J\\xff", "last"]
    assert {row[3] for row in events(profile, "--kind", "mark, return")} == {"mark", "return"}


def test_a_span_of_time_is_chosen_in_any_unit(profile):
    everything = events(profile)
    start, end = everything[3][0], everything[9][0]
    expected = [row for row in everything if float(start) <= float(row[0]) <= float(end)]
    assert events(profile, "--from", start, "--to", f"{end.replace('.', '')}ns") == expected
    assert "No event matches" in profile.report("--view", "events", "--from", "100000ms")


def test_the_limit_says_that_more_follow(profile):
    assert len(events(profile, "--limit", "2")) == 2
    assert "More follow" in profile.report("--view", "events", "--limit", "2")
    assert "More follow" not in profile.report("--view", "events", "--limit", "0")


def test_the_shared_filters_apply_to_events(profile):
    assert calls(profile, "--focus", "inner", "--hide-library") == ["1 inner", "2 leaf"]
    assert calls(profile, "--region", "batch", "--focus", "leaf") == ["1 leaf", "2 string.rep"]


def test_the_chrome_timeline_is_cut_where_perfetto_would_misread_it(tmp_path):
    program = "local function down(n) if n > 1 then down(n - 1) end end down(600)"
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], "--record", "trace")
    calls = exported(profile.path, "chrome").calls
    assert (calls["(main chunk)"], calls["down"], calls["(truncated)"]) == (1, 499, 1)


@pytest.mark.parametrize("recorded_to", ["latest.vms", "runs/first.vms"])
def test_a_ring_is_found_at_either_end_of_a_link_to_the_profile(tmp_path, recorded_to):
    link, target, merged = (tmp_path / name for name in ("latest.vms", "runs/first.vms", "all.vms"))
    target.parent.mkdir()
    target.touch()
    link.symlink_to(target)
    options = ["-o", tmp_path / recorded_to, "--record", "trace", "--trace-ring", "256K"]
    vmscope("run", *options, "--", LUAS["5.4"], "-e", "require('vmscope').mark('kept')")
    vmscope("merge", "-o", merged, link)
    for path in (link, merged):
        marks = vmscope("query", path, "select detail from events where kind = 'mark'")
        assert marks.stdout == "kept\n"


def test_no_two_events_of_a_thread_share_a_moment_in_the_chrome_timeline(tmp_path):
    # The frames that are open where a ring begins all come back at once.
    program = "local function f() end local function g() for _ = 1, 50000 do f() end end g()"
    options = ["--record", "trace", "--trace-ring", "256K"]
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], *options)
    found = chrome_events(export(profile.path, "chrome")[0])
    moments = [event["ts"] for event in found if event["ph"] in "BEi"]
    assert len(set(moments)) == len(moments) > 1000


def test_the_chrome_timeline_has_marks_memory_and_filters(profile):
    found = chrome_events(export(profile.path, "chrome")[0])
    marks = [event["args"]["detail"] for event in found if event["name"] == "mark"]
    assert marks == ["in\n\x1b[2J\\xff", "last"]
    assert "resident memory" in {event["name"] for event in found if event["ph"] == "C"}
    focused = exported(profile.path, "chrome", "--focus", "outer", "--hide-library")
    assert focused.calls == {"outer": 1, "inner": 1, "leaf": 2}


def test_a_thread_is_chosen_by_name(tmp_path):
    program = (
        "import threading\ndef work(): pass\nwork()\n"
        "t = threading.Thread(target=work, name='helper'); t.start(); t.join()"
    )
    profile = record(tmp_path, [PYTHONS["3.13"], "-c", program], "--record", "trace")
    rows = events(profile, "--thread", "helper", "--focus", "work")
    assert [(row[1], row[3]) for row in rows] == [("helper", "call"), ("helper", "return")]


@pytest.mark.parametrize(
    "options",
    [["--kind", "cal"], ["--from", "soon"], ["--from", "2", "--to", "1"], ["--sort", "x"]],
)
def test_wrong_usage_is_refused(profile, options):
    assert not vmscope("report", profile.path, "--view", "events", *options, status=2).stdout


def test_a_flight_recorder_keeps_the_end_and_its_ring_is_never_overwritten(tmp_path):
    program = "local function f() end for _ = 1, 200000 do f() end require('vmscope').mark('end')"
    options = ["--record", "trace", "--trace-ring", "256K"]
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], *options)
    assert [row[3] for row in events(profile, "--kind", "gap,mark")] == ["gap", "mark"]
    assert exported(profile.path, "chrome").calls["f"] < profile.of("f") == 200_000
    [ring] = tmp_path.glob("*.ring")
    kept = ring.read_bytes()
    for command in (["export", "--format", "chrome"], ["html"], ["merge"]):
        assert "refusing" in vmscope(*command, profile.path, "-o", ring, status=1).stderr
    assert ring.read_bytes() == kept
    ring.unlink()
    assert ring.name in vmscope("report", profile.path, "--view", "events").stderr


@pytest.mark.statistical(only_bounds=True)
def test_the_example_finds_the_slowest_call(tmp_path):
    program = "local function nap(s) os.execute('sleep ' .. s) end nap(0) nap(0.1) nap(0)"
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], "--record", "trace")
    output = execute(BUILD / "examples/read-trace/read-trace", profile.path).stdout
    slowest = {words[2]: int(words[0]) for words in map(str.split, output.splitlines())}
    assert 100_000_000 <= slowest["os.execute"] < profile.of("os.execute", "raw_self_ns")
