import os
import shutil
import subprocess

import pytest
from dumping import check_dump, dumps, eventually, functions, started
from harness import PYTHONS, vmscope

PYTHON = PYTHONS["3.11"]


def test_a_process_without_a_runtime_gets_a_message_and_goes_on():
    with started("sh", "-c", "echo; exec cat") as process:
        result = vmscope("dump", process.pid, status=1)
        assert f"no Python, Ruby, Lua or LuaJIT in process {process.pid}" in result.stderr
        assert process.communicate("still here")[0] == "still here"


def test_a_process_that_has_ended_gets_a_message():
    with subprocess.Popen(["true"]) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert "has ended" in vmscope("dump", process.pid, status=1).stderr
    assert "no process 2147483647" in vmscope("dump", 2**31 - 1, status=1).stderr


@pytest.mark.parametrize("word", ["0", "12x", "python"])
def test_a_word_that_is_no_pid_is_wrong_usage(word):
    assert "is not a process id" in vmscope("dump", word, status=2).stderr


def test_the_process_is_never_woken():
    """A stop by ptrace or a signal would count as a switch, and end this wait with EINTR."""

    def switches():
        with open(f"/proc/{process.pid}/status") as status:
            return [line for line in status if "ctxt_switches" in line]

    def check(dump):
        assert dump.stacks[0]["waits_for"]
        assert dump.stacks[0]["waits_for"]["what"] == "events (epoll)"

    program = "import select; print(flush=True); select.epoll().poll()"
    with started(PYTHON, "-c", program) as process:
        check_dump(process.pid, check)
        before = switches()
        vmscope("dump", process.pid)
        assert switches() == before


def test_workers_are_dumped_through_a_wrapper_and_name_who_holds_a_file_lock(tmp_path):
    program = """if True:
        import fcntl, os
        def lock():
            fcntl.flock(os.open("file", os.O_CREAT), fcntl.LOCK_EX)
        lock()
        if child := os.fork():
            print(os.getpid(), child, flush=True)
            os.waitpid(child, 0)
        lock()
    """

    def check():
        first, second = dumps(process.pid)
        assert [first.facts["pid"], second.facts["pid"]] == [parent, child]
        [waiter], [locker] = first.stacks, second.stacks
        assert waiter["waits_for"] and waiter["waits_for"]["process"] == child
        assert locker["waits_for"] and locker["waits_for"]["process"] == parent
        assert (locker["tid"], functions(locker)) == (child, ["lock", "<module>"])

    with started("sh", "-c", '"$0" -c "$1"; true', PYTHON, program, cwd=tmp_path) as process:
        parent, child = map(int, process.greeting.split())
        eventually(check)
        assert len(dumps(parent, "--no-workers")) == 1


def test_a_process_in_other_mount_and_pid_namespaces_is_read(tmp_path):
    """Its program is on a file system that only it can see."""
    program = """if True:
        import os, threading
        lock = threading.RLock()
        lock.acquire()
        threading.Thread(name="waiter", target=lock.acquire).start()
        print(os.getpid(), flush=True)
        input()
    """
    setup = 'mount -t tmpfs none "$0" && cp "$1" "$0/app" && exec "$0/app" -c "$2"'
    container = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]

    def check():
        [dump] = dumps(process.pid)
        assert dump.wait("waiter") == ("threading.RLock", ["MainThread"])
        assert dump.named("MainThread")["tid"] == dump.facts["pid"] > 1

    with started(*container, "sh", "-c", setup, tmp_path, PYTHON, program) as process:
        assert process.greeting == "1\n" and not (tmp_path / "app").exists()
        eventually(check)


def test_a_program_whose_file_was_replaced_is_read(tmp_path):
    def check(dump):
        assert functions(dump.stacks[0]) == ["<module>"]

    copy = shutil.copy(PYTHON, tmp_path / "app")
    with started(copy, "-c", "print(flush=True); input()") as process:
        os.remove(copy)
        shutil.copy("/bin/true", copy)
        check_dump(process.pid, check)
