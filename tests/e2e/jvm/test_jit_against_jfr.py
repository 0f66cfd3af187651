"""The JDK's own flight recorder watches the same run. It starts later and stops sooner."""

import re
import zipfile
from collections import Counter
from types import SimpleNamespace

import pytest
from harness import JAVAS, JDKS, execute, record
from java_programs import java_command

SETTINGS = """<configuration version="2.0">
<event name="jdk.Compilation">
  <setting name="enabled">true</setting><setting name="threshold">0 ms</setting>
</event>
<event name="jdk.Deoptimization">
  <setting name="enabled">true</setting><setting name="stackTrace">false</setting>
</event>
</configuration>
"""
# None of javac's code runs before the flight recorder starts, or after it stops.
JAVAC = "com.sun.tools.javac."


def is_compared(function):
    """The two name hidden classes, such as those of lambdas, differently."""
    return function.startswith(JAVAC) and "$$" not in function


def unpack_library(folder):
    with zipfile.ZipFile(f"{JDKS['25']}/lib/src.zip") as archive:
        names = [name for name in archive.namelist() if re.search(r"/joptsimple/.*\.java", name)]
        return [archive.extract(name, folder) for name in names]


@pytest.fixture(scope="module", params=JAVAS)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("javac")
    (folder / "events.jfc").write_text(SETTINGS)
    flight = "-XX:StartFlightRecording=filename=flight.jfr,settings=./events.jfc"
    # C2 gets to work in a run this short only with lower thresholds. The parser waits for it,
    # so some guesses are made and fail however busy the machine is.
    eager = ["-XX:Tier4InvocationThreshold=2000", "-XX:Tier4CompileThreshold=6000"]
    eager += ["-XX:CompileCommand=quiet"]
    eager += [f"-XX:CompileCommand=BackgroundCompilation,{JAVAC}parser.*::*,false"]
    javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-nowarn", "-d", "classes"]
    command = [JAVAS[request.param], flight, *eager, *javac, *unpack_library(folder)]
    profile = record(folder, command, "--record", "jit,types")
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    reader = java_command(request.param, "FlightEvents", folder / "flight.jfr", flags=quick)
    events = [line.split() for line in execute(*reader).stdout.splitlines()]
    events = [event for event in events if is_compared(event[1])]
    return SimpleNamespace(
        profile=profile,
        traps=[event[1:] for event in events if event[0] == "jdk.Deoptimization"],
        compilations=[event[1:] for event in events if event[0] == "jdk.Compilation"],
    )


def test_traps_have_the_same_methods_lines_and_reasons(run):
    theirs = Counter((name, int(line), why.split("_or_")[0]) for name, line, why in run.traps)
    ours = Counter()
    for name, line, reason, count in run.profile.rows(
        "select coalesce(cause_function, function), coalesce(cause_line, site_line), reason, count "
        "from deopts where kind = 'one'"
    ):
        if is_compared(name):
            ours[name, line, re.match(r"\w+", reason)[0]] += count
    assert theirs.total() >= 5
    assert ours == theirs


def compilations_of_both(run):
    """Counts and times by method, level and whether it was for a loop."""
    ours, our_times, theirs, their_times = Counter(), Counter(), Counter(), Counter()
    for name, level, is_osr, has_succeeded, time_ns in run.compilations:
        if has_succeeded == "true":
            theirs[name, int(level), is_osr == "true"] += 1
            their_times[name, int(level), is_osr == "true"] += int(time_ns)
    for name, reason, count, time_ns in run.profile.rows(
        "select function, reason, count, time_ns from compilations where kind = 'compiled'"
    ):
        if is_compared(name):
            key = name, int(re.match(r"level (\d)", reason)[1]), "on-stack" in reason
            ours[key] += count
            our_times[key] += time_ns
    return ours, our_times, theirs, their_times


def test_every_compilation_of_the_flight_recorder_is_there_with_its_level(run):
    ours, _, theirs, _ = compilations_of_both(run)
    assert theirs.total() > 300
    assert {level for _, level, _ in theirs} >= {1, 3, 4}
    assert not theirs - ours
    # The compilers work through their queues while the flight recorder shuts down.
    assert (ours - theirs).total() < theirs.total() / 4


def test_compilations_take_as_long_as_the_flight_recorder_says(run):
    ours, our_times, theirs, their_times = compilations_of_both(run)
    ratios = sorted(our_times[key] / their_times[key] for key in theirs if ours[key] == theirs[key])
    assert ratios[len(ratios) // 2] == pytest.approx(1, abs=0.2)


def test_nothing_is_lost_and_the_counter_agrees_with_the_events(run):
    lost = run.profile.rows("select * from losses")
    assert not [row for row in lost if re.search("deoptimis|compilation|receiver", str(row))]
    counted = run.profile.value("select value from counters where name = 'deoptimisations'")
    assert counted == run.profile.value("select sum(count) from deopts where kind != 'abort'")


def test_the_visitors_of_javac_are_megamorphic_and_its_parser_is_not(run):
    def states(operand):
        sql = f"select distinct state from sites where operand = 'receiver of {operand}'"
        return {state for (state,) in run.profile.rows(sql)}

    assert "megamorphic" in states("JCTree.accept")
    assert states("JavacParser.nextToken") == {"monomorphic"}
    assert run.profile.value("select count(*) from sites where operand = 'receiver'") == 0
