"""Allocations, live objects and collections, against known amounts and the flight recorder."""

import json
import zipfile
from collections import defaultdict
from itertools import chain, pairwise

import pytest
from harness import JAVAS, JDKS, assert_shares_agree, execute
from java_programs import java_command, line_of, record_java

FLIGHT_SETTINGS = """<?xml version="1.0"?><configuration version="2.0">
<event name="jdk.GarbageCollection"><setting name="enabled">true</setting></event>
<event name="jdk.ObjectAllocationSample"><setting name="enabled">true</setting>
<setting name="throttle">off</setting></event></configuration>"""
# The optimising compiler would spend seconds on the flight recorder's own start.
QUICK = ["-XX:TieredStopAtLevel=1", "-Xms160m", "-Xmx160m"]
# Serial and Parallel have no cycles, and count their collections alike in both versions.
RUNS = {
    ("17", "G1"): "Garbage",
    ("25", "G1"): "Garbage",
    ("17", "Z"): "Garbage",
    ("25", "Z"): "Garbage",
    ("17", "Parallel"): "Compiles",
    ("25", "Serial"): "Compiles",
}


def real_library(folder):
    """JOpt Simple, of which the JDK has a copy."""
    with zipfile.ZipFile(JDKS["25"] / "lib/src.zip") as sources:
        names = [name for name in sources.namelist() if "/joptsimple/" in name]
        return [sources.extract(name, folder) for name in names if name.endswith(".java")]


def record_in_flight(folder, version, collector):
    (folder / "settings.jfc").write_text(FLIGHT_SETTINGS)
    flags = [*QUICK, f"-XX:+Use{collector}GC", "-Xlog:jfr+startup=off"]
    flags += ["-XX:StartFlightRecording=settings=./settings.jfc,filename=flight.jfr"]
    program = RUNS[version, collector]
    flags += ["-Xmn16m"] * (collector != "Z")
    arguments = real_library(folder) if program == "Compiles" else []
    options = ["--record", "samples,alloc,gc", "--alloc-rate", "32K", "--rate", "1000"]
    return record_java(folder, version, program, *arguments, flags=flags, options=options)


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    """For each run its profile, and the flight recorder's events by kind."""
    runs = {run: record_in_flight(tmp_path_factory.mktemp("flight"), *run) for run in RUNS}
    paths = {run: str(profile.path.with_name("flight.jfr")) for run, profile in runs.items()}
    summary = execute(*java_command("25", "FlightSummary", *paths.values(), flags=QUICK))
    events = defaultdict(lambda: defaultdict(list))
    for path, kind, *fields in (line.split("\t") for line in summary.stdout.splitlines()):
        events[path][kind].append(fields)
    return {run: (runs[run], events[paths[run]]) for run in RUNS}


def between_the_programs_own(collections):
    """The two recordings begin and end at different moments."""
    own = [i for i, (cause, *_) in enumerate(collections) if cause == "System.gc()"]
    return collections[own[0] : own[-1] + 1]


@pytest.mark.statistical
def test_collections_and_their_pauses_agree_with_the_flight_recorder(flights):
    full = ("G1Full", "ParallelOld", "SerialOld", "Z", "ZGC Major")
    for run, (profile, events) in flights.items():
        ours = profile.rows("select cause, is_full, duration_ns from gcs order by seq")
        theirs = [
            ("G1 Concurrent Marking" if name == "G1Old" else cause, name in full, int(pauses_ns))
            for _, name, cause, pauses_ns in sorted(events["collection"], key=lambda e: int(e[0]))
            # G1 may give a cycle up before its first pause.
            if int(pauses_ns)
        ]
        ours, theirs = between_the_programs_own(ours), between_the_programs_own(theirs)
        assert len(ours) > 2, run
        assert sorted(row[:2] for row in ours) == sorted(row[:2] for row in theirs), run
        ours_ns, theirs_ns = (sum(row[2] for row in rows) for rows in (ours, theirs))
        assert ours_ns == pytest.approx(theirs_ns, rel=0.2, abs=10e6), run


def test_a_cycle_is_one_collection_with_several_pauses(flights):
    for version, least in (("17", 3), ("25", 5)):
        profile, _ = flights[version, "Z"]
        cycles = profile.rows(
            "select pauses, cycle_ns > duration_ns, duration_ns > max_pause_ns from gcs"
            " where cause = 'System.gc()' and is_full"
        )
        assert [(pauses >= least, *rest) for pauses, *rest in cycles] == [(True, 1, 1)] * 2


@pytest.mark.statistical
def test_allocated_bytes_agree_with_the_flight_recorder(flights):
    for run, (profile, events) in flights.items():
        ours = profile.value(
            "select sum(bytes) from allocations join nodes on nodes.id = node"
            " join threads on threads.id = nodes.thread where name = 'worker'"
        )
        theirs = sum(int(weight) for thread, weight in events["allocation"] if thread == "worker")
        assert ours == pytest.approx(theirs, rel=0.08), run


@pytest.mark.statistical
@pytest.mark.parametrize("run", [run for run in RUNS if RUNS[run] == "Compiles"], ids="-".join)
def test_the_steps_of_javac_have_the_shares_that_its_own_timers_give(flights, run, tmp_path):
    profiles = chain(flights[run][:1], iter(lambda: record_in_flight(tmp_path, *run), None))

    def measure():
        profile = next(profiles)
        spent = (end - start for start, end in pairwise(json.loads(profile.run.stdout)))
        truth = dict(zip(("prepare", "parse", "analyze", "generate"), spent, strict=True))
        return {step: profile.of(f"Compiles.{step}", "total_cpu_ns") for step in truth}, truth

    assert_shares_agree(measure, points=3)


@pytest.mark.statistical
@pytest.mark.parametrize("version", JAVAS)
def test_objects_small_and_large_are_weighed_rightly_and_only_the_kept_stay_live(version, tmp_path):
    options = ["--record", "samples,live", "--alloc-rate", "32K"]
    profile = record_java(tmp_path, version, "Garbage", "more", flags=QUICK, options=options)
    allocated = profile.rows(
        "select type, sum(bytes) from allocations where function like 'Garbage.%' group by type"
    )
    expected = {"Garbage$Point": 256e6, "byte[]": 100 << 20, "long[]": 20_000 * 1024}
    assert {name: dict(allocated)[name] for name in expected} == pytest.approx(expected, rel=0.15)
    lines = "select distinct site_line from allocations where type = 'Garbage$Point'"
    assert profile.value(lines) == line_of("Garbage", "// a point")
    (kept, *others) = profile.rows(
        "select function, sum(live.bytes) from live join censuses on censuses.id = census"
        " where reason = 'exit' group by function order by 2 desc"
    )
    assert kept == ("Garbage.leak", pytest.approx(expected["long[]"], rel=0.15))
    assert sum(size for _, size in others) < 2e6


@pytest.mark.parametrize("version", JAVAS)
def test_at_a_rate_of_zero_every_object_counts_from_the_first(version, tmp_path):
    options = ["--record", "samples,alloc", "--alloc-rate", "0"]
    profile = record_java(tmp_path, version, "Tickets", options=options)
    tickets = "select sum(count), sum(bytes) from allocations where type = 'Tickets$Ticket'"
    assert profile.rows(tickets) == [(5000, 5000 * 24)]
