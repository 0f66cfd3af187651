"""The signal, the options and the filters of a run reach all of its processes."""

import os
import re
import select
import signal
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from cli.every_runtime import ONE_OF_EACH, RUNTIMES, calls_of, running, wait_until
from harness import BUILD, Profile

PROGRAMS = Path(__file__).parent / "programs"
OPTIONS = ("--record", "calls", "--paused", "--signal", "USR2")


def send(kill, target, number=signal.SIGUSR2):
    """Waits until a further signal would not be taken for the same one."""
    kill(target, number)
    time.sleep(0.7)


@contextmanager
def workers(folder, runtime, script, *options):
    """Runs a shell script in which "$@" starts a family. Gives the run, and a way to play a round
    that returns the process ids."""

    def announce(text):
        (folder / "next").write_text(text)
        (folder / "next").rename(folder / "round")

    def play(number, processes):
        announce(str(number))
        answers = b""
        while answers.count(b"\n") < processes:
            ready = select.select([run.stdout], [], [], 20)[0]
            more = ready and os.read(run.stdout.fileno(), 4096)
            assert more, "a worker has died"
            answers += more
        return [int(line) for line in answers.split()]

    family, version = runtime.split("-")
    testlib = BUILD / "tests/lua" / (version if family == "lua" else "5.1") / "?.so"
    command = [*RUNTIMES[runtime].command, PROGRAMS / f"workers.{RUNTIMES[runtime].language}"]
    env = os.environ | {"LUA_CPATH": str(testlib)}
    announce("0")
    with running(folder, ["sh", "-c", script, "sh", *command], *options, env=env) as run:
        try:
            yield run, play
        finally:
            announce("end")
        run.communicate(timeout=60)
        assert run.returncode == 0


def work_by_process(folder):
    return Profile(folder / "vmscope.vms").rows(
        "select sum(nodes.calls) from nodes join functions on functions.id = function_id"
        " join threads on threads.id = thread"
        " where function in ('work', 'Object#work') group by threads.process"
    )


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_worker_follows_the_signal_whoever_gets_it(tmp_path, runtime):
    # The shell records nothing. It starts a second family after the first signal.
    script = '"$@" & read go; "$@"; wait'
    with workers(tmp_path, runtime, script, *OPTIONS, "--only", "*work") as (run, play):
        play(0, 3)
        send(os.kill, run.pid)
        first_family = play(1, 4)
        print("go", file=run.stdin, flush=True)
        play(1, 4)
        time.sleep(0.3)
        send(os.killpg, run.pid)
        play(2, 8)
        # The last to be forked is no daemon, and has not taken the signal for itself.
        send(os.kill, max(first_family, key=start_time))
        play(3, 8)
    assert work_by_process(tmp_path) == [(1010,)] * 8
    assert calls_of(Profile(tmp_path / "vmscope.vms"), "other") == 0


def start_time(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])


@pytest.mark.parametrize("runtime", ONE_OF_EACH)
def test_workers_stay_in_step_after_the_run_has_ended(tmp_path, runtime):
    with workers(tmp_path, runtime, '"$@" &', *OPTIONS) as (run, play):
        play(0, 3)
        assert run.wait(timeout=60) == 0
        send(os.kill, max(play(1, 4), key=start_time))
        play(2, 4)
    assert work_by_process(tmp_path) == [(100,)] * 4


def test_each_of_several_quick_signals_to_the_group_counts_once(tmp_path):
    with workers(tmp_path, "lua-5.4", '"$@"; wait', *OPTIONS) as (run, play):
        play(0, 3)
        for signals, number in [(2, 1), (1, 2), (2, 3)]:
            for _ in range(signals - 1):
                os.killpg(run.pid, signal.SIGUSR2)
                # Two that are pending at once would be one.
                wait_until(lambda: not is_pending_in_group(run.pid))
            send(os.killpg, run.pid)
            play(number, 4)
    assert work_by_process(tmp_path) == [(1100,)] * 4


def is_pending_in_group(group):
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            status = (
                (folder / "status").read_text() if os.getpgid(int(folder.name)) == group else ""
            )
        except OSError:
            continue
        pending = re.search(r"ShdPnd:\s+(\w+)", status)
        if pending and "signal-witness" not in status:
            if int(pending[1], 16) >> (signal.SIGUSR2 - 1) & 1:
                return True
    return False


SERVERS = {
    "gunicorn": (
        "app.py",
        """
def work(): pass
def unseen(): pass
def app(environ, start):
    work() if environ["PATH_INFO"] == "/work" else unseen()
    start("200 OK", [])
    return [b"served"]
""",
        ["/usr/bin/gunicorn", "--workers=2", "--bind=unix:socket", "app:app"],
    ),
    "puma": (
        "config.ru",
        """
class Object; def work; end; def unseen; end; end
run(->(env) { env["PATH_INFO"] == "/work" ? work : unseen; [200, {}, ["served"]] })
""",
        ["/usr/bin/puma", "--workers=2", "--bind=unix://socket", "--quiet"],
    ),
}


def request(folder, path="/"):
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(60)
        if client.connect_ex(str(folder / "socket")):
            return False
        client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return b"served" in client.makefile("rb").read()


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_that_has_its_own_use_for_the_signal_is_recorded_undisturbed(tmp_path, server):
    name, source, command = SERVERS[server]
    (tmp_path / name).write_text(source)
    with running(tmp_path, command, *OPTIONS) as run:
        try:
            wait_until(lambda: request(tmp_path))
            send(os.kill, run.pid)
            assert all(request(tmp_path, "/work") for _ in range(20))
            send(os.kill, run.pid)
            assert all(request(tmp_path) for _ in range(5))
        finally:
            run.terminate()
            log = "".join(run.communicate(timeout=60))
    assert not re.search("usr2|restart(ing|ed)", log, re.IGNORECASE)
    profile = Profile(tmp_path / "vmscope.vms")
    assert calls_of(profile, "work") > 0
    assert calls_of(profile, "unseen") == 0
    resumed = "select process from timeline group by 1 having sum(duration_ns - paused_ns) > 1e8"
    assert len(profile.rows(resumed)) == 3
