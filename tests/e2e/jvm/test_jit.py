"""Compilations and deoptimisations of a program in which each is planted."""

import re

import pytest
from attaching import attached, running, traces_in, wait_until
from harness import JAVAS, execute, vmscope
from java_programs import PROGRAMS, java_command, record_java

# The program waits for each compilation, so that every run makes the same ones.
FLAGS = [
    "-Xbatch",
    "-XX:+UseSerialGC",
    "-XX:CompileCommand=quiet",
    *(
        f"-XX:CompileCommand=dontinline,Surprises::{method}"
        for method in ("fickle", "trusting", "perhapsLoad")
    ),
]
# Findings need enough samples.
LONG_RUN = [*FLAGS, "-XX:+PrintCompilation", "-Dcalls=1200000"]
OFTEN = ["--rate", 1000]


def line_of(marker):
    lines = (PROGRAMS / "Surprises.java").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {marker}")]
    return number


def printed_compilations(output):
    """Those of the program's own methods, from -XX:+PrintCompilation: name, level, for a loop."""
    found = re.findall(r"^ *\d+ +\d+ (%?) +b +(\d) +(Surprises\S*)::(\S+) .*\)$", output, re.M)
    return sorted((f"{owner}.{name}", int(level), bool(osr)) for osr, level, owner, name in found)


@pytest.fixture(scope="module", params=JAVAS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def profile(version, tmp_path_factory):
    folder = tmp_path_factory.mktemp("surprises")
    return record_java(folder, version, "Surprises", flags=LONG_RUN, options=OFTEN)


def deopts_of(profile, method, columns):
    return profile.rows(f"select {columns} from deopts where function = 'Surprises.{method}'")


def test_each_surprise_is_one_deoptimisation_with_its_line_and_reason(profile):
    lines = range(line_of("first surprise"), line_of("last surprise") + 1)
    reason = "unstable_if: a branch that had never been taken"
    assert sorted(deopts_of(profile, "fickle", "site_line, kind, reason, count, time_ns > 0")) == [
        (line, "one", reason, 1, 1) for line in lines
    ]
    assert deopts_of(profile, "steady", "count") == []


def test_the_jit_view_and_the_findings_name_the_method_that_keeps_deoptimising(profile):
    assert "Keeps deoptimising: Surprises.fickle " in profile.report("--view", "jit")
    found = profile.rows("select function from findings where rule = 'keeps-deoptimising'")
    assert ("Surprises.fickle",) in found
    assert ("Surprises.steady",) not in found


def test_a_guard_in_an_inlined_method_is_the_cause_at_the_call_that_inlined_it(profile):
    assert deopts_of(profile, "outer", "site_line, cause_function, cause_line") == [
        (line_of("inlining call"), "Surprises.inner", line_of("inlined guard"))
    ]


def test_loading_a_subclass_invalidates_the_running_method_that_assumed_none(profile):
    assert deopts_of(profile, "trusting", "site_line, kind, count") == [
        (line_of("invalidating call"), "all", 1)
    ]


def test_a_loop_that_moves_from_c1_to_c2_has_not_been_invalidated(profile):
    levels = "select tier from compilations where function = 'Surprises.keepSurprising'"
    assert {("c1",), ("c2",)} == set(profile.rows(f"{levels} and reason like '%on-stack%'"))
    assert ("all",) not in deopts_of(profile, "keepSurprising", "kind")


def test_the_deopt_counters_describe_what_was_rebuilt(profile):
    counters = dict(profile.rows("select name, value from counters where grp = 'deopt'"))
    events = profile.rows("select sum(count), sum(time_ns) from deopts where kind != 'abort'")
    assert [(counters["deoptimisations"], counters["time"])] == events
    assert counters["frames"] > counters["deoptimisations"]
    assert counters["objects"] == 1
    # fickle alone has four slots of locals, twelve times.
    assert counters["values"] > 48
    assert 0 < counters["constants"] < counters["values"]


def test_compilations_are_those_that_the_vm_prints(profile):
    found = []
    for name, reason, tier, count, time_ns in profile.rows(
        "select function, reason, tier, count, time_ns from compilations "
        "where function like 'Surprises%' and kind = 'compiled'"
    ):
        level = int(re.match(r"level (\d)", reason)[1])
        assert (tier, time_ns > 0) == ("c2" if level == 4 else "c1", True)
        found += [(name, level, "on-stack replacement" in reason)] * count
    assert found.count(("Surprises.fickle", 4, False)) == 13
    assert sorted(found) == printed_compilations(profile.run.stdout)


def test_an_on_stack_replacement_has_the_line_of_its_loop(profile):
    loops = "select distinct site_line from compilations where reason like '%on-stack%'"
    assert profile.value(f"{loops} and function = 'Surprises.longLoop'") == line_of("long loop")


def test_the_program_gives_the_same_result_from_the_same_compilations(profile, version):
    command = java_command(version, "Surprises", flags=LONG_RUN)
    alone, watched = execute(*command).stdout, profile.run.stdout
    assert printed_compilations(watched) == printed_compilations(alone)
    [result] = re.findall(r"^-?\d+$", alone, re.M)
    assert result in watched.splitlines()


def test_a_compilation_that_is_given_up_has_its_method_and_the_reason(version, tmp_path):
    cramped = ["-XX:MaxNodeLimit=1000", "-XX:NodeLimitFudgeFactor=400", "-XX:+PrintCompilation"]
    profile = record_java(tmp_path, version, "Surprises", flags=["-Xbatch", *cramped])
    aborts = profile.rows("select function, tier, reason, count from deopts where kind = 'abort'")
    assert sum(count for *_, count in aborts) == profile.run.stdout.count("COMPILE SKIPPED")
    assert any(
        name.startswith("Surprises.") and tier == "c2" and "out of nodes" in reason.lower()
        for name, tier, reason, _ in aborts
    )


def test_a_vm_without_its_event_log_has_no_figures_and_says_why(tmp_path):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-LogEvents"]
    profile = record_java(tmp_path, "17", "Surprises", flags=flags)
    assert "-XX:-LogEvents" in profile.run.stderr
    assert "0 compilations" not in profile.run.stderr
    assert profile.rows("select * from counters where grp = 'deopt'") == []


def test_a_trap_that_is_never_recompiled_is_counted_every_time(version, tmp_path):
    flags = [*FLAGS, "-XX:CompileCommand=dontinline,Storm::step"]
    flags += ["-XX:PerMethodRecompilationCutoff=2"]
    profile = record_java(tmp_path, version, "Storm", flags=flags)
    repeats = "select count from deopts where function = 'Storm.step' and reason like '%(not rec%'"
    assert profile.value(repeats) == 5000


def await_listening(profile):
    """The deopt counters appear once the agent hears the VM."""
    query = ["query", profile.path, "select name from counters where grp = 'deopt'"]
    wait_until(lambda: vmscope(*query, status=None).stdout, "the agent listens")


def test_attaching_records_what_happens_meanwhile_and_can_be_repeated(version, tmp_path):
    fickle = "select sum(count) from {} where function = 'Surprises.fickle'"
    with running(*java_command(version, "Surprises", "prompted", flags=FLAGS)) as program:
        with attached(tmp_path, program.pid, "--flush", "0.05") as idle:
            await_listening(idle)
        assert idle.value(fickle.format("compilations")) is None
        wait_until(lambda: "thread" not in traces_in(program.pid), "the agent has stopped")
        idle.path.unlink()
        with attached(tmp_path, program.pid, "--flush", "0.05") as busy:
            await_listening(busy)
            assert re.fullmatch(r"-?\d+", program.ask(""))
    assert busy.value(fickle.format("deopts")) == 12
    assert busy.value(fickle.format("compilations") + " and tier = 'c2'") == 13
