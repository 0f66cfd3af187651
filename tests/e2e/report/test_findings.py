"""Each finding fires on a program with the fault, and is silent once the program is repaired."""

import re

import pytest
from harness import LUAJITS, LUAS, PYTHONS, RUBIES, record, vmscope
from report.browsing import PROGRAMS

LUA, LUAJIT, PYTHON, RUBY = LUAS["5.4"], LUAJITS["debian"], PYTHONS["3.13"], RUBIES["4.0"]

# The runtime, the program with its arguments, what to record, and for each rule that fires,
# words of its sentence and how exactly it must point at the line marked "fault".
CASES = {
    "short": (LUA, "short.lua", "calls", {"too-little-data": ("Counts are not", None)}),
    "hot spot": (LUA, "hot_spot.lua", "samples", {"dominant-function": ("contains", "line")}),
    "garbage": (LUA, "garbage.lua", "alloc,live", {"allocation-churn": ("of step", "line")}),
    "leak": (LUA, "leak.lua census", "live", {"heap-growth": ("6 censuses", "line")}),
    "leak without censuses": (
        LUA,
        "leak.lua",
        "gc,live",
        {"heap-growth": ("kept growing", None), "heap-holder": ("of serve", "line")},
    ),
    "collector": (
        PYTHON,
        "collector.py",
        "calls,gc",
        {"collector-share": ("CPU time", "function"), "long-pause": ("stopped", None)},
    ),
    "lock": (PYTHON, "contention.py", "locks", {"lock-contention": ("fetch", "function")}),
    "sleep": (RUBY, "polling.rb", "samples", {"mostly-waiting": ("sleep", "function")}),
    "types": (RUBY, "shapes.rb", "types", {"megamorphic-site": ("Shape", "function")}),
    "abort": (LUAJIT, "uncompiled.lua", "samples,jit", {"stays-interpreted": ("FNEW", "line")}),
    "exits": (LUAJIT, "guard.lua", "jit", {"repeated-deoptimisation": ("guard", "line")}),
    "compiler": (LUAJIT, "recompiling.lua", "samples,jit", {"compiler-share": ("JIT", None)}),
}


def record_case(folder, case, variant):
    runtime, words, features, _ = CASES[case]
    program, *arguments = words.split()
    command = [runtime, PROGRAMS / "faults" / program, variant, *arguments]
    return record(folder, command, "--record", features, "--rate", "1000", name=f"{variant}.vms")


def faulty_line(path):
    with open(path) as source:
        [number] = [number for number, line in enumerate(source, 1) if line.endswith(" fault\n")]
    return number


# The other findings rest on counts, which are the same in every run.
TIMED = {"hot spot", "collector", "lock", "sleep", "types", "abort", "compiler"}


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.statistical] * (case in TIMED)) for case in CASES],
)
def test_finding_names_the_fault_and_is_silent_after_the_repair(tmp_path, case):
    faulty, repaired = (record_case(tmp_path, case, name) for name in ("faulty", "repaired"))
    if "samples" in CASES[case][2]:
        assert repaired.rows("select what from findings where rule = 'too-little-data'") == []
    for rule, (words, precision) in CASES[case][-1].items():
        sql = (
            f"select what, file, line, site_line, share, advice from findings where rule = '{rule}'"
        )
        assert repaired.rows(sql) == []
        found = faulty.rows(sql)
        assert found, faulty.report()
        what, file, line, site_line, share, advice = found[0]
        assert words in what
        assert advice.endswith(".")
        assert share is None if rule == "too-little-data" else 0 < share <= 1
        if precision == "line":
            assert site_line == faulty_line(file)
        elif precision == "function":
            assert 0 <= faulty_line(file) - line < 5


@pytest.mark.statistical(only_bounds=True)
def test_share_is_the_measured_one_and_the_terminal_says_the_same(tmp_path):
    profile = record_case(tmp_path, "hot spot", "faulty")
    [(what, share)] = profile.rows("select what, share from findings where function = 'contains'")
    whole = "select sum(self_ns) from functions where function != '(profiler)'"
    whole = int(vmscope("query", profile.path, whole, "--no-idle").stdout)
    assert share == pytest.approx(profile.of("contains", "self_ns") / whole)
    assert re.search(rf"^ *{share:.1%} .* contains ", profile.run.stderr, re.MULTILINE)
    assert what in profile.run.stderr
    assert what in vmscope("report", profile.path, "--view", "findings").stdout


def test_shares_of_a_few_ticks_are_not_findings_but_exact_times_are(tmp_path):
    command = [LUA, "-e", "local function spin() for _ = 1, 1e6 do end end spin()"]
    rules = "select rule from findings"
    few_ticks = record(tmp_path, command, "--record", "calls", "--rate", "50")
    assert few_ticks.rows(rules) == [("too-little-data",)]
    exact = record(tmp_path, command, "--record", "calls", "--clock", "exact")
    assert ("too-little-data",) not in exact.rows(rules)
