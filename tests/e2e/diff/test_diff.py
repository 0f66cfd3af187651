import random
import re
from collections import Counter

import pytest
from exports.crafted import CALLS, MS, NATIVE, Function, Node, craft
from harness import LUAS, record, vmscope

NO_CHANGE = "No change beyond noise.\n"
PROGRAM = {"hot": 1000, "warm": 600, "mild": 400, "cool": 300, "cold": 3}


def timed(milliseconds, calls=1):
    return [
        Node(1, Function(name), calls, round(ms * MS), round(ms * MS))
        for name, ms in milliseconds.items()
    ]


def called(*entries):
    return [Node(1, Function(name, file, line), calls) for name, file, line, calls in entries]


def rows(output):
    """The cells of each row of every table."""
    return [re.split(r"  +", line.strip()) for line in re.findall(r"^ *[+~-].*", output, re.M)]


@pytest.fixture
def diff(tmp_path):
    def run(old, new, *options, status=0, **crafting):
        paths = [craft(tmp_path / n, t, **crafting) for n, t in (("old", old), ("new", new))]
        return vmscope("diff", *paths, *options, status=status)

    return run


def test_a_profile_does_not_differ_from_itself(tmp_path):
    profile = craft(tmp_path / "a.vms", timed(PROGRAM))
    result = vmscope("diff", profile, profile, "--all", "--fail-over", "time=0")
    assert (result.stdout, result.stderr) == (NO_CHANGE, "")


def test_time_calls_allocations_and_deoptimisations_are_compared(diff):
    old = Node(1, Function("f"), 10, 500 * MS, 500 * MS, 100, 1000, 4)
    new = Node(1, Function("f"), 11, 250 * MS, 500 * MS, 150, 3000, 8)
    percents = [row[1] for row in rows(diff([old], [new]).stdout)]
    assert percents == ["-50.0%", "+10.0%", "+50.0%", "+200.0%", "+100.0%"]


def test_a_slowdown_of_a_fifth_in_one_function_fails_the_gate_and_comes_first(diff):
    slower = PROGRAM | {"hot": 1200, "warm": 620, "cold": 9}
    result = diff(timed(PROGRAM), timed(slower), "--fail-over", "time=10", status=1)
    assert "hot" in rows(result.stdout)[0]
    assert re.findall(r"wall time of (\w+)", result.stderr) == ["hot"]
    diff(timed(PROGRAM), timed(slower), "--fail-over", "time=25%")
    diff(timed(slower), timed(PROGRAM), "--fail-over", "time=0")


def test_sampling_noise_rarely_fails_the_gate_and_rarely_hides_a_slowdown(diff):
    dice = random.Random(0)
    program = {"hot": 1500} | {f"f{n}": 600 // n for n in range(1, 30)}

    def ticked(true):
        return timed(Counter(dice.choices(list(true), true.values(), k=sum(true.values()))))

    def fails(new):
        return diff(ticked(program), ticked(new), "--fail-over", "cpu=10", status=None).returncode

    assert sum(fails(program) for _ in range(30)) <= 1
    assert sum(fails(program | {"hot": 1800}) for _ in range(30)) >= 28


def test_changes_within_noise_are_shown_on_request(diff):
    old, new = timed(PROGRAM), timed(PROGRAM | {"cold": 6})
    assert diff(old, new).stdout == NO_CHANGE
    [row] = rows(diff(old, new, "--all", "--metric", "wall").stdout)
    assert row[-3:] == ["cold", "app.lua:1", "within noise"]


def test_a_slower_machine_is_not_a_regression_but_does_not_hide_one(diff):
    slow_machine = {name: ms * 1.2 for name, ms in PROGRAM.items()}
    gate = ["--fail-over", "cpu=10"]
    assert "+20% in CPU time" in diff(timed(PROGRAM), timed(slow_machine), *gate).stdout
    diff(timed(PROGRAM), timed(slow_machine), *gate, "--drift", "0", status=1)
    result = diff(timed(PROGRAM), timed(slow_machine | {"hot": 1440}), *gate, status=1)
    assert re.findall(r"time of (\w+)", result.stderr) == ["hot"]


def test_a_faster_machine_does_not_hide_a_regression(diff):
    fast_machine = {name: ms / 1.2 for name, ms in PROGRAM.items()} | {"hot": 1010}
    old, new = ({name: 10 * ms for name, ms in run.items()} for run in (PROGRAM, fast_machine))
    result = diff(timed(old), timed(new), "--fail-over", "cpu=10", status=1)
    assert rows(result.stdout)[0][-3:] == ["hot", "app.lua:1", "+21.2% without drift"]


def test_speeding_up_other_functions_does_not_blame_the_one_left_alone(diff):
    old = {"untouched": 9000, "a": 8000, "b": 7000, "c": 6000}
    diff(timed(old), timed(old | {"a": 7000, "b": 5000, "c": 1000}), "--fail-over", "cpu=5")


def test_more_work_everywhere_is_not_put_down_to_the_machine(diff):
    longer = {name: ms * 1.2 for name, ms in PROGRAM.items()}
    result = diff(timed(PROGRAM, 100), timed(longer, 120), "--fail-over", "cpu=10", status=1)
    assert "the whole program" in result.stderr
    doubled = {name: ms * 2 for name, ms in PROGRAM.items()}
    diff(timed(PROGRAM), timed(doubled), "--fail-over", "cpu=10", status=1)


def test_sampled_allocations_have_noise_and_exact_ones_do_not(diff):
    old, new = ([Node(1, Function("f"), allocs=n, bytes=n * 100)] for n in (1000, 1200))
    diff(old, new, "--fail-over", "alloc-bytes=10", "--fail-over", "allocs=10", alloc_rate=10_000)
    diff(old, new, "--fail-over", "alloc-bytes=10", status=1)


def test_the_gate_passes_over_a_trifle_and_a_new_function_of_small_share(diff):
    old = called(("big", "a", 1, 10_000), ("tiny", "a", 5, 1), ("before", "a", 9, 500))
    new = called(("big", "a", 1, 10_000), ("tiny", "a", 5, 5), ("after", "a", 19, 550))
    notes = {row[-1] for row in rows(diff(old, new, "--fail-over", "calls=10").stdout)}
    assert notes == {"new", "gone", "a:5"}
    diff(old, new, "--fail-over", "calls=0", status=1)


def test_a_pure_rename_passes_any_gate(diff):
    old = called(("main", "a", 1, 1), ("square", "a", 5, 200_000))
    renamed = called(("main", "a", 3, 1), ("squared", "a", 7, 200_000))
    assert diff(old, renamed, "--fail-over", "calls=0").stdout == NO_CHANGE
    moved_too = called(("main", "a", 1, 1), ("squared", "b", 9, 200_000))
    diff(old, moved_too, "--fail-over", "calls=0")


def test_a_rename_does_not_hide_growth(diff):
    old = called(("main", "a", 1, 10_000), ("square", "a", 5, 1000))
    new = called(("main", "a", 1, 10_000), ("squared", "a", 5, 1200))
    result = diff(old, new, "--fail-over", "calls=10", status=1)
    assert rows(result.stdout) == [
        ["+200", "+20.0%", "1,000", "1,200", "squared", "a:5", "was square"]
    ]
    moved_too = called(("main", "a", 1, 10_000), ("squared", "b", 9, 3000))
    assert "squared" in diff(old, moved_too, "--fail-over", "calls=10", status=1).stderr


def application(**actions):
    """Each action spends its milliseconds in twenty library functions."""
    nodes = [Node(1, Function("main")), Node(2, Function("dispatch", "", 0, NATIVE))]
    for line, (name, ms) in enumerate(actions.items(), 10):
        nodes.append(Node(3, Function(name, line=line)))
        for n in range(20):
            time = ms * MS // 20
            nodes.append(Node(4, Function(f"orm{n}", "", 0, NATIVE), 0, time, time))
    return nodes


def test_a_slowdown_spread_over_a_framework_is_laid_to_the_users_function(diff):
    old, new = (application(index=ms, show=9000, edit=9000) for ms in (60_000, 75_000))
    result = diff(old, new, "--metric", "cpu", "--fail-over", "cpu=10", features=0b10, status=1)
    assert rows(result.stdout)[0][:4] == ["+15.0 s", "+25.0%", "60.0 s", "75.0 s"]
    assert "index" in rows(result.stdout)[0]
    assert "total CPU time of index at app.lua:10" in result.stderr.splitlines()[0]
    assert "machine" not in result.stdout and "show" not in result.stdout


def test_work_that_moves_between_callers_is_shown_and_passes_the_gate(diff):
    old, new = application(index=6000, show=6000), application(index=9000, show=3000)
    result = diff(old, new, "--metric", "cpu", "--fail-over", "cpu=10")
    assert {row[1] for row in rows(result.stdout)} == {"+50.0%", "-50.0%"}


def test_a_function_whose_line_moved_is_the_same_function(diff):
    [row] = rows(diff(called(("f", "a.lua", 10, 4)), called(("f", "a.lua", 25, 5))).stdout)
    assert row == ["+1", "+25.0%", "4", "5", "f", "a.lua:25", "was at line 10"]


def test_namesakes_that_moved_onto_each_others_lines_keep_their_order(diff):
    old = called(("?", "a.lua", 10, 1), ("?", "a.lua", 20, 2), ("?", "a.lua", 30, 3))
    new = called(("?", "a.lua", 20, 1), ("?", "a.lua", 30, 2), ("?", "a.lua", 40, 3))
    assert diff(old, new).stdout == NO_CHANGE


def test_a_new_namesake_is_told_from_those_that_moved_with_their_neighbours(diff):
    old = called(("named", "a", 8, 9), ("?", "a", 10, 1), ("?", "a", 20, 2))
    new = called(("?", "a", 10, 7), ("named", "a", 18, 9), ("?", "a", 20, 1), ("?", "a", 30, 2))
    [row] = rows(diff(old, new).stdout)
    assert (row[0], *row[-2:]) == ("+7", "a:10", "new")


def test_checkouts_in_different_folders_match(diff):
    def checkout(root):
        return called(*(("new", f"{root}/{name}/init.lua", 1, ord(name)) for name in "ab"))

    assert diff(checkout("/ci/base"), checkout("/ci/head")[::-1]).stdout == NO_CHANGE


def test_per_run_compares_means_and_counts_the_spread_between_runs(tmp_path):
    def merged(name, *times):
        runs = [craft(tmp_path / f"{name}{n}", timed({"f": ms})) for n, ms in enumerate(times)]
        vmscope("merge", "-o", tmp_path / name, *runs)
        return tmp_path / name

    old, gate = merged("old", 1000, 1010, 990), ["--per-run", "--fail-over", "cpu=10"]
    vmscope("diff", old, merged("erratic", 900, 1500), *gate)
    result = vmscope("diff", old, merged("steady", 1190, 1210), *gate, status=1)
    assert "(+20.0%)" in result.stderr
    assert "3 and 2 runs" in vmscope("diff", old, tmp_path / "steady").stderr


def test_a_gate_on_a_metric_that_was_not_recorded_fails(diff):
    same = timed(PROGRAM)
    result = diff(same, same, "--fail-over", "allocs=5", features=CALLS, status=1)
    assert "did not record" in result.stderr


@pytest.mark.parametrize("gate", ["cpu", "cpu=", "cpu=-1", "cpu=nan", "cpu=5x", "joy=5"])
def test_a_malformed_gate_is_wrong_usage(diff, gate):
    assert gate[:3] in diff(timed(PROGRAM), timed(PROGRAM), "--fail-over", gate, status=2).stderr


def test_names_cannot_steer_the_terminal(diff):
    old, new = (called((b"\x1b[2J\n\xff", b"\t.lua", 1, calls)) for calls in (1, 2))
    result = diff(old, new, "--fail-over", "calls=1", status=1)
    assert rows(result.stdout)[0][-2:] == ["\\x1b[2J\\n\\xff", "\\t.lua:1"]
    assert "\\x1b[2J\\n\\xff" in result.stderr


def test_rows_beyond_the_limit_are_counted(diff):
    old, new = (called(*((f"f{n}", "a", n, n * k) for n in range(1, 31))) for k in (1, 2))
    output = diff(old, new, "--limit", "2").stdout
    assert [row[4] for row in rows(output)] == ["f30", "f29"]
    assert "28 more changed" in output


def test_waiting_for_a_cpu_is_noise_and_sleep_is_not(diff):
    def spent(wall, cpu):
        return [Node(1, Function("f"), 1, wall * MS, cpu * MS)]

    diff(spent(1000, 500), spent(1200, 500), "--fail-over", "wall=10")
    diff(spent(1000, 1), spent(1200, 1), "--fail-over", "wall=10", status=1)


@pytest.mark.statistical
def test_real_runs_pass_the_gate_until_one_function_takes_a_fifth_longer(tmp_path):
    """Each function works for a set CPU time, which a busy machine does not change."""
    burn = """local function {}(seconds)
        local deadline = os.clock() + seconds
        while os.clock() < deadline do for _ = 1, 200000 do end end
    end
    """
    program = burn.format("hot") + burn.format("cool") + "cool(0.04) hot(tonumber(arg[1]))"
    (tmp_path / "work.lua").write_text(program)
    first, second, slower = (
        record(tmp_path, [LUAS["5.4"], "work.lua", seconds], "--record", "calls", name=f"{n}.vms")
        for n, seconds in enumerate([0.8, 0.8, 0.96])
    )
    # A busy machine preempts a thread in os.clock, which then draws ticks, so it joins its caller.
    gate = ["--fail-over", "cpu=10", "--hide-library"]
    same, worse = (
        vmscope("diff", first.path, other.path, *gate, status=None) for other in (second, slower)
    )
    assert (same.returncode, worse.returncode) == (0, 1), same.stdout + worse.stdout
    assert "hot" in rows(worse.stdout)[0]
