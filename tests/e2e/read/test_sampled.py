"""What the commands show for build_sampled_profile in tests/read/profile_builder.c."""

import re

import pytest
from harness import vmscope


def cells(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


def test_the_source_view_has_self_and_total_on_both_clocks(written):
    profile = written("sampled")
    wall = cells(profile.report("--view", "source", "-f", "a"))
    assert ["7.5%", "300 ms", "7.5%", "300 ms", "300", "21"] in wall
    assert ["41.2%", "1.65 s", "22"] in wall
    assert wall[-2][-1] == "(no line)"
    cpu = profile.report("--view", "source", "-f", "a", "--time", "cpu", "--hide-library")
    [slow] = [row for row in cells(cpu) if row[-1] == "22"]
    assert (slow[1], slow[3], slow[5]) == ("400 ms", "400 ms", "2.00 kB")


def test_the_summary_splits_by_state_and_names_the_holder(written):
    text = written("sampled").report()
    assert "States: running 51%, global-lock 18%, blocked 31%" in text
    assert "Global lock: 1 thread waited 700 ms; held by thread main (100%)" in text
    assert "on 2 threads" in text


def test_the_states_view_goes_by_line_thread_and_holder(written):
    rows = cells(written("sampled").report("--view", "states", "--hide-library"))
    assert ["31.2%", "1.25 s", "blocked", "a", "main.lua:22"] in rows
    assert ["1.30 s", "700 ms", "thread worker"] in rows
    assert ["700 ms", "thread main"] in rows
    assert "Unavailable" in written("full").report("--view", "states")


def test_every_command_takes_a_stretch_and_a_state(written, tmp_path):
    profile = written("sampled")
    chosen = ("--from", "0.5", "--to", "750ms", "--state", "blocked, global-lock")
    assert "ran for 250 ms from 500 ms" in profile.report(*chosen)
    total = vmscope("query", profile.path, "select sum(self_ns) from functions", *chosen)
    assert total.stdout == "250000000\n"
    stacks = vmscope("export", profile.path, "--format", "folded", "-o", "-", *chosen).stdout
    assert sum(int(line.split()[-1]) for line in stacks.splitlines()) == 250_000_000
    vmscope("html", profile.path, "-o", tmp_path / "page.html", *chosen)
    vmscope("diff", profile.path, profile.path, "--fail-over", "wall=0", *chosen)


def test_counts_in_part_of_an_update_are_marked(written):
    text = written("sampled").report("--view", "alloc", "--from", "1.5s")
    assert "~500 B" in text and "is an estimate" in text


@pytest.mark.parametrize(
    "options, status, words",
    [
        ("--from soon", 2, "--from takes a time"),
        ("--from -1", 2, "--from takes a time"),
        ("--to nan", 2, "--to takes a time"),
        ("--to 0", 2, "must be later than the start"),
        ("--from 2s --to 1s", 2, "must be later than --from 2s"),
        ("--from 1m", 1, "ends at 2.000 s"),
        ("--state asleep", 2, "choose from: running, global-lock"),
        ("--state=", 2, "unknown state"),
    ],
)
def test_a_wrong_stretch_or_state_is_named(written, options, status, words):
    path = written("sampled").path
    assert words in vmscope("report", path, *options.split(), status=status).stderr


@pytest.mark.parametrize("options", ["", "--view flat", "--view flat --time cpu", "--view tree"])
def test_calls_rank_the_code_where_times_are_distorted(written, options):
    def order(text):
        return re.findall(r" ([ab])  +main\.lua", text)[:2]

    text = written("distorted").report(*options.split())
    assert order(text) == ["b", "a"] and "Distorted: " in text
    assert "800 ms" not in text.replace("~800 ms", "")
    text = written("hooked").report(*options.split())
    assert order(text) == ["a", "b"] and "istorted" not in text


def test_a_gate_does_not_hold_distorted_times_against_true_ones(written):
    distorted, true = (written(kind, name=kind).path for kind in ("distorted", "hooked"))
    gate = vmscope("diff", true, distorted, "--fail-over", "cpu=10", status=1)
    assert "cannot gate on CPU time" in gate.stderr
    assert "distorted" in vmscope("diff", true, distorted, "--fail-over", "calls=0").stderr
