"""On every runtime, the trace holds exactly what the same run counted."""

from collections import Counter
from pathlib import Path

import pytest
from exports.consumers import exported
from harness import LUAJITS, LUAS, OLDEST_AND_NEWEST_PYTHONS, RUBIES, record

PROGRAMS = Path(__file__).parent / "programs"
RUNTIMES = {
    f"{family}-{version}": [executable, PROGRAMS / f"mixed.{suffix}"]
    for family, suffix, versions in [
        ("lua", "lua", LUAS),
        ("luajit", "lua", LUAJITS),
        ("ruby", "rb", RUBIES),
        ("python", "py", OLDEST_AND_NEWEST_PYTHONS),
    ]
    for version, executable in versions.items()
}


def replayed(profile):
    """Calls and allocations by thread and call path, from the events alone."""
    stacks, calls, allocations = {}, Counter(), Counter()
    for thread, kind, function in profile.rows("select thread, kind, function from events"):
        stack = stacks.setdefault(thread, [thread])
        if kind in ("call", "reenter"):
            stack.append(function)
        elif kind in ("return", "leave", "unwind"):
            assert stack.pop() == function
        if kind in ("call", "alloc") and "(profiler)" not in stack:
            (calls if kind == "call" else allocations)[tuple(stack)] += 1
    return calls, allocations


def recorded(profile):
    paths, calls, allocations = {}, Counter(), Counter()
    for node, parent, thread, function, count in profile.rows(
        "select n.id, parent, thread, function, n.calls from nodes n"
        " join functions f on f.id = function_id order by depth"
    ):
        paths[node] = (thread,) if parent is None else (*paths[parent], function)
        calls[paths[node]] += count or 0
    # Blocks from malloc are not traced.
    traced = "select node, count from allocations where type not in ('(malloc)', '(mmap)')"
    for node, count in profile.rows(traced):
        allocations[paths[node]] += count
    return +calls, +allocations


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_replay_gives_the_recorded_tree_and_allocations(tmp_path, runtime):
    profile = record(tmp_path, RUNTIMES[runtime], "--record", "trace,alloc,gc", "--quiet")
    assert profile.rows("select * from losses") == []
    calls, allocations = replayed(profile)
    assert (calls, allocations) == recorded(profile)
    assert sum(n for path, n in calls.items() if str(path[-1]).endswith("fib")) > 465
    assert allocations.total() > 20


@pytest.mark.statistical(only_bounds=True)
def test_the_chrome_timeline_has_the_raw_times_of_the_report(tmp_path):
    program = "local function nap() os.execute('sleep 0.1') end nap() nap()"
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], "--record", "trace")
    figures = exported(profile.path, "chrome")
    assert figures.calls["nap"] == 2
    assert figures.own["os.execute"] == pytest.approx(profile.of("os.execute", "raw_self_ns"), 0.01)
