"""The summary and the tree, on profiles whose figures are known and on small real programs."""

import re

import pytest
from exports.crafted import MS, NATIVE, PHASE, SAMPLES, Function, Node, craft
from harness import PYTHONS, RUBIES, Profile, record

ORM = Function("orm", "", 0, NATIVE)


def spent(depth, function, milliseconds=0):
    function = Function(function) if isinstance(function, str) else function
    return Node(depth, function, 0, milliseconds * MS, milliseconds * MS)


def library(name):
    return Function(name, "", 0, NATIVE)


def cells(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


def own_rows(text):
    return cells(text.split("Your code")[1].split("\n\n")[0])[2:]


@pytest.fixture
def crafted(tmp_path):
    return lambda threads: Profile(craft(tmp_path / "crafted.vms", threads, features=SAMPLES))


@pytest.fixture
def python(tmp_path):
    def run(source, *options):
        (tmp_path / "app.py").write_text(source)
        return record(tmp_path, [PYTHONS["3.13"], "app.py"], *options)

    return run


def test_own_code_leads_by_total_and_a_relay_has_no_row(crafted):
    nodes = [spent(1, "main"), spent(2, "run", 100), spent(3, "load"), spent(4, ORM, 600)]
    profile = crafted([*nodes, spent(3, "score", 300)])
    assert own_rows(profile.report()) == [
        ["100.0%", "1.00 s", "run", "app.lua:1", "load"],
        ["60.0%", "600 ms", "load", "app.lua:1", "orm"],
        ["30.0%", "300 ms", "score", "app.lua:1", "(itself)"],
    ]
    assert "main" in [row[2] for row in own_rows(profile.report("--limit", "0"))]


def test_recursion_and_blocks_count_once_for_their_function(crafted):
    block = Function("block in walk", line=2)
    nodes = [spent(1, "walk", 100), spent(2, library("each")), spent(3, block)]
    profile = crafted([*nodes, spent(4, "walk", 100), spent(4, ORM, 800)])
    assert own_rows(profile.report()) == [["100.0%", "1.00 s", "walk", "app.lua:1", "orm"]]


def test_phases_and_addresses_do_not_look_like_functions(crafted):
    phases = [spent(2, Function("(gc)", "", 0, PHASE)), spent(3, Function("mark", "", 0, PHASE), 9)]
    profile = crafted([spent(1, "mark", 1), *phases, spent(2, library("nvim+0x8c7e0"), 5)])
    for view in ("summary", "flat", "tree"):
        text = profile.report("--view", view)
        assert "(gc: mark)" in text and "(native code at nvim+0x8c7e0)" in text
    assert profile.of("mark", "self_ns") == 10 * MS


def test_elapsed_time_is_not_the_sum_of_threads_and_follows_the_filters(crafted):
    profile = crafted({f"pool-{n}": [spent(1, "job", 900), spent(1, "log", 100)] for n in range(4)})
    text = profile.report()
    assert "ran for 1.00 s" in text and "Wall time: 4.00 s, summed over 4 threads" in text
    text = profile.report("--thread", "2", "--focus", "log")
    assert "ran for 100 ms (100 ms of CPU)" in text


def test_every_view_names_the_active_filters(known, view_names):
    for view in view_names:
        text = known.report("--view", view, "--hide-library", "--thread", "ma*")
        assert text.count("Filters: --thread 'ma*' --hide-library\n") == 1, view
    assert "Filters" not in known.report()


def test_the_tree_merges_like_threads_unless_asked_not_to(crafted):
    profile = crafted({name: [spent(1, "job", 100)] for name in ("pool-9", "pool-10", "timer")})
    merged = [row[-1] for row in cells(profile.report("--view", "tree")) if len(row) == 5]
    assert merged[1:] == ["2 threads pool-*", "thread timer"]
    assert profile.report("--view", "tree", "--per-thread").count(" job ") == 3


def test_the_tree_folds_a_run_of_library_frames_and_loses_nothing(crafted):
    run = [spent(depth, library(f"layer{depth}"), 10) for depth in range(1, 6)]
    inside = [spent(6, "action", 50), spent(7, library("query")), spent(8, library("step"), 800)]
    profile = crafted([*run, *inside, spent(3, library("log"), 100)])
    assert [row[1:4:2] + row[4:5] for row in cells(profile.report("--view", "tree"))[3:8]] == [
        ["1.00 s", "50.0 ms", "layer1 (+4 to layer5)"],
        ["850 ms", "50.0 ms", "action"],
        ["800 ms", "0", "query"],
        ["800 ms", "800 ms", "step"],
        ["100 ms", "100 ms", "log"],
    ]
    assert "layer3" in profile.report("--view", "tree", "--unfold")


def test_a_peak_of_memory_between_two_updates_is_stated(python):
    text = python("b'x' * 150_000_000").run.stderr
    assert 150 < float(re.search(r"Peak memory: ([\d.]+) MB resident", text)[1]) < 250


def test_a_parked_worker_is_neither_ranked_nor_contention(python):
    profile = python(
        """
import queue, threading, time
jobs = queue.Queue()
def worker():
    while jobs.get(): pass
def feed():
    time.sleep(0.3)
    jobs.put(0)
threading.Thread(target=worker).start()
feed()
"""
    )
    assert own_rows(profile.report())[0][2:4] == ["feed", "app.py:7"]
    assert "of waiting for work, left out" in profile.report("--view", "flat")
    assert " worker " not in profile.report("--view", "locks")
    assert "worker" in [row[2] for row in own_rows(profile.report("--idle"))]
    assert "Idle:" not in profile.report("--idle")
    assert "worker" in profile.report("--view", "flat", "--state", "idle")


def test_locks_name_the_line_and_threads_and_keep_processes_apart(python):
    profile = python(
        """
import os, threading, time
child = os.fork()
ready = threading.Condition()
def enter():
    with ready: pass
with ready:
    threads = [threading.Thread(target=enter, name=name) for name in ("ann", "bob")]
    for thread in threads: thread.start()
    time.sleep(0.3)
for thread in threads: thread.join()
if child: os.wait()
"""
    )
    rows = [row for row in cells(profile.report("--view", "locks")) if "enter" in row]
    assert {int(row[3]) for row in rows} == {
        pid for (pid,) in profile.rows("select pid from processes")
    }
    for row in rows:
        assert row[-2].endswith("app.py:6") and set(row[-1].split(", ")) == {"ann", "bob"}


def test_a_wait_for_an_event_is_not_summed_up_as_one_for_a_lock(python):
    profile = python("import threading\nthreading.Event().wait(0.01)")
    assert "Event.wait at app.py:2" in profile.report("--view", "locks")
    assert "Locks:" not in profile.report()


def test_allocations_add_up_by_line_and_then_split_by_type(python):
    profile = python(
        """
def mixed(n): return bytes(n), bytearray(n), "x" * n, [0] * (n // 8), (0,) * (n // 8)
def plain(n): return bytes(2 * n)
for _ in range(100): mixed(8000), plain(8000)
""",
        "--record",
        "alloc",
    )
    rows = cells(profile.report("--view", "alloc", "--limit", "2"))[2:8]
    assert re.fullmatch(r"\d+ types", rows[0][3]) and rows[0][4] == "mixed"
    assert [len(row) for row in rows[1:5]] == [4] * 4 and rows[4][3].endswith("others")
    counts = [int(row[2].replace(",", "")) for row in rows]
    assert counts[0] == sum(counts[1:5]) and "plain" in rows[5]


@pytest.mark.parametrize("inside_require", [False, True])
def test_start_up_is_what_loads_and_not_a_program_inside_a_require(tmp_path, inside_require):
    (tmp_path / "slow.rb").write_text("def prepare = sleep(0.2)\nprepare")
    (tmp_path / "app.rb").write_text('require "./slow"\ndef work = sleep(0.6)\nwork')
    program = ["-e", 'require "./app"'] if inside_require else ["app.rb"]
    profile = record(tmp_path, [RUBIES["3.1"], *program])
    names = [row[2] for row in own_rows(profile.report())]
    assert "Object#work" in names and "Object#prepare" not in names
    assert "Start-up: " in profile.report()
    text = profile.report("--stage", "startup")
    assert "Object#prepare" in text and "Object#work" not in text


def test_a_program_that_is_mostly_start_up_is_ranked_with_it(python, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef prepare(): time.sleep(0.8)\nprepare()")
    text = python("import slow, time\ntime.sleep(0.2)").report()
    assert "prepare" in [row[2] for row in own_rows(text)]
    assert "--stage steady leaves it out" in text
