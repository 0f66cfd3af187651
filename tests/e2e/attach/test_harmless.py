"""The process goes on as if nothing had happened, whatever becomes of the command."""

import random
import signal
import time
from pathlib import Path

import pytest
from attaching import (
    PROGRAMS,
    attach_and_kill,
    recorded,
    running,
    status_of,
    under_load,
    wait_until,
    wait_until_left_alone,
)
from harness import PYTHONS, RUBIES

SERVERS = {
    "python": [PYTHONS["3.15"], PROGRAMS / "server.py"],
    "ruby": [RUBIES["3.1"], PROGRAMS / "server.rb"],
}


def await_sleep(pid):
    wait_until(lambda: status_of(pid, "State").startswith("S"), "the program waits")


@pytest.mark.parametrize("call", ["epoll_wait", "poll", "read", "sigsuspend"])
def test_the_wait_of_the_only_thread_goes_on_until_its_own_end(tmp_path, call):
    with running(PYTHONS["3.11"], PROGRAMS / "waits.py", call) as program:
        await_sleep(program.pid)
        for _ in range(2):
            with recorded(tmp_path, program.pid):
                pass
        wait_until_left_alone(program.pid)
        if call == "sigsuspend":
            program.process.send_signal(signal.SIGUSR1)
            assert program.read().startswith("-1 ")
        else:
            assert program.ask("").startswith("1 ")


@pytest.mark.statistical(only_bounds=True)
def test_a_sleep_is_neither_cut_short_nor_begun_again(tmp_path):
    with running(PYTHONS["3.11"], PROGRAMS / "waits.py", "usleep") as program:
        time.sleep(0.5)
        with recorded(tmp_path, program.pid):
            result, seconds = program.read().split()
    assert result == "0"
    assert 1.2 <= float(seconds) < 1.65


def test_a_thread_that_never_waits_keeps_its_registers_and_its_heap(tmp_path):
    with running(PYTHONS["3.11"], PROGRAMS / "computes.py") as program:
        for _ in range(5):
            with recorded(tmp_path, program.pid):
                pass
        assert program.ask("") == "0"


def test_a_long_write_is_never_cut_short(tmp_path):
    with running(PYTHONS["3.11"], PROGRAMS / "writes.py") as program:
        for _ in range(5):
            with recorded(tmp_path, program.pid):
                pass
        assert program.ask("") == "0 True"


@pytest.mark.parametrize("runtime", SERVERS)
def test_a_busy_server_loses_nothing_to_attaching_or_to_a_killed_command(tmp_path, runtime):
    with running(*SERVERS[runtime]) as server:
        threads = status_of(server.pid, "Threads")
        with under_load(int(server.greeting), b"199990000") as load:
            for record in ("samples", "calls", "samples,live", "samples,native"):
                with recorded(tmp_path, server.pid, "--record", record):
                    load.await_replies(5)
            for _ in range(6):
                attach_and_kill(tmp_path, server.pid, after=random.uniform(0, 0.05))
                load.await_replies(5)
            # Killed in the middle of a recording, it leaves one that has to end by itself.
            with pytest.raises(RuntimeError, match="exited with -9"):
                with recorded(tmp_path, server.pid) as profile:
                    profile.command.kill()
                    profile.command.wait()
            wait_until_left_alone(server.pid)
        assert load.failures == []
        assert server.ask("") == "0"
        wait_until(lambda: status_of(server.pid, "Threads") == threads, "all our threads have gone")
        states = [task / "status" for task in Path(f"/proc/{server.pid}/task").iterdir()]
        assert all("TracerPid:\t0\n" in state.read_text() for state in states)
