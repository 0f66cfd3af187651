import json
import os
import signal

import pytest
from dumping import (
    PROGRAMS,
    assert_survives_tears,
    check_dump,
    dumps,
    eventually,
    functions,
    line_of,
    started,
)
from harness import DEPS, OLDEST_AND_NEWEST_PYTHONS, PYTHONS, execute, vmscope

HUNG = PROGRAMS / "hung.py"


def check_hung(dump):
    assert dump.deadlocks == [["left", "right"], ["task-left", "task-right"]]
    assert dump.wait("MainThread") == ("a thread", ["left"])
    assert dump.wait("left") == ("threading.Lock", ["right"])
    assert dump.wait("reentrant") == ("threading.RLock", ["MainThread"])
    # A thread that has left its `with` block must not be taken for the holder.
    assert dump.wait("former") == ("a threading.Event", [])
    assert dump.wait("bare") == ("threading.Lock", [])
    assert dump.wait("consumer") == ("an item of a queue.Queue", [])
    assert "(TCP to 127.0.0.1:" in dump.named("client")["waits_for"]["what"]
    assert dump.named("left")["frames"][0] == {
        "function": "cross",
        "file": str(HUNG),
        "line": line_of(HUNG, "        with theirs:"),
    }
    assert dump.wait("task-left") == ("asyncio.Lock", ["task-right"])
    assert dump.wait("follower") == ("a task", ["task-left"])
    assert dump.stacks[dump.named("follower")["thread"]]["name"] == "loop"
    assert len(dump.wait("Task-1")[1]) == 52
    assert [functions(each) for each in dump.inside("idle")] == [["sleep", "nap", "idle"]] * 50
    assert "finished" not in [each["name"] for each in dump.stacks]
    assert all(each["state"] == "waiting" and not each["caveat"] for each in dump.stacks)


@pytest.mark.parametrize("version", PYTHONS)
def test_threads_and_tasks_say_what_they_wait_for(version):
    with started(PYTHONS[version], HUNG) as process:
        dump = check_dump(process.pid, check_hung)
        assert dump.facts["runtime"].startswith(f"Python {version.rstrip('t')}.")
        assert_survives_tears(process.pid, rounds=12)


@pytest.mark.parametrize("version", ["3.11", "3.14"])
def test_agrees_with_py_spy(version):
    with started(PYTHONS[version], HUNG) as process:
        dump = check_dump(process.pid, check_hung)
        peer = execute(DEPS / "py-spy/bin/py-spy", "dump", "--json", "--pid", process.pid)
    assert {
        thread["os_thread_id"]: [(f["name"], f["filename"], f["line"]) for f in thread["frames"]]
        for thread in json.loads(peer.stdout)
    } == {
        stack["tid"]: [
            (f["function"].rpartition(".")[2], f["file"], f["line"]) for f in stack["frames"]
        ]
        for stack in dump.stacks
        if stack["kind"] == "thread"
    }


def test_a_stopped_process_is_read_and_stays_stopped():
    with started(PYTHONS["3.11"], HUNG) as process:
        check_dump(process.pid, check_hung)
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        assert check_dump(process.pid, check_hung).facts["stopped"]
        assert dumps(process.pid)[0].facts["stopped"]


def test_the_text_leads_with_the_deadlock_and_groups_what_is_alike():
    with started(PYTHONS["3.11"], HUNG) as process:
        check_dump(process.pid, check_hung)
        text = vmscope("dump", process.pid).stdout
    lines = text.split("\n")
    assert lines[3] == "Deadlock:"
    assert '"right" in a `with` block of cross' in lines[4]
    assert text.count("    nap (") == 1 and " and 47 more " in text
    assert "whose holder is unknown" in text
    assert "\x1b" not in text and '"näme\\x1b[2J"' in text


@pytest.mark.parametrize("version", OLDEST_AND_NEWEST_PYTHONS)
def test_a_thread_stuck_in_c_with_the_global_lock_is_named(version):
    def check(dump):
        assert dump.named("MainThread")["holds_global_lock"]
        assert dump.wait("MainThread") == ("pthread mutex", ["owner"])
        assert dump.wait("owner") == ("the global lock", ["MainThread"])
        assert dump.deadlocks == [["MainThread", "owner"]]

    with started(PYTHONS[version], PROGRAMS / "stuck_in_c.py") as process:
        check_dump(process.pid, check)


def test_a_task_that_blocks_its_loop_is_running():
    program = """if True:
        import asyncio
        async def blocks():
            print(flush=True)
            input()
        asyncio.run(blocks())
    """

    def check(dump):
        task = dump.named("Task-1")
        assert task["state"] == "running"
        assert functions(dump.stacks[task["thread"]])[0] == "blocks"

    with started(PYTHONS["3.14"], "-c", program) as process:
        check_dump(process.pid, check)


@pytest.mark.parametrize("version", ["3.11", "3.14"])
def test_a_busy_process_shows_no_false_deadlock(version):
    with started(PYTHONS[version], PROGRAMS / "busy.py") as process:
        for _ in range(8):
            [dump] = dumps(process.pid)
            assert dump.deadlocks == []
        eventually(lambda: _has_work(process.pid))


def _has_work(pid):
    assert dumps(pid)[0].inside("work")
