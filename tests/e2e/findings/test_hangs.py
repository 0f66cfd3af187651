"""A wait that never ends is reported with its length, however the recording came to an end."""

import os
import signal
import socket

import pytest
from findings.recording import PROGRAMS, running, wait_until, wait_until_recorded
from harness import PYTHONS, RUBIES, record

HANGS = "select rule, file, site_line, amount, what from findings where rule in {}".format(
    ("deadlock", "endless-wait")
)
SECOND = 1_000_000_000
PYTHON, RUBY = PYTHONS["3.13"], RUBIES["4.0"]


def planted_lines(program):
    lines = (PROGRAMS / program).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if "planted" in line]


def assert_deadlock(profile, program, seconds):
    [(rule, file, line, length, what)] = profile.rows(HANGS)
    first, second = planted_lines(program)
    assert rule == "deadlock" and file.endswith(program) and line in (first, second)
    assert f"line {first} of " in what and f"line {second} of " in what
    assert seconds * SECOND <= length <= profile.value("select max(duration_ns) from processes")
    assert profile.value("select rule from findings limit 1") == "deadlock"


@pytest.mark.parametrize(
    "runtime, program, ending",
    [
        (PYTHONS["3.11"], "transfers.py", signal.SIGKILL),
        (PYTHONS["3.14"], "transfers.py", signal.SIGTERM),
        (RUBIES["3.1"], "transfers.rb", signal.SIGKILL),
        (RUBIES["4.0"], "transfers.rb", signal.SIGINT),
    ],
)
def test_a_deadlock_is_named_while_it_lasts_and_after_the_end(tmp_path, runtime, program, ending):
    with running(tmp_path, runtime, program) as (profile, run):
        wait_until((tmp_path / "stuck").exists)
        wait_until_recorded(profile, 3)
        assert_deadlock(profile, program, 1)
        os.killpg(run.pid, ending)
        run.wait()
    assert_deadlock(profile, program, 1)
    locks = profile.report("--view", "locks")
    assert all(f"{program}:{line}" in locks for line in planted_lines(program))
    for hides_the_end in (("--to", "1.5s"), ("--state", "lock")):
        assert "[deadlock]" not in profile.report("--view", "findings", *hides_the_end)


def test_a_stuck_request_is_found_among_those_that_are_served(tmp_path):
    command = ("/usr/bin/puma", "-t", "4:4", "-b", "unix://socket", "counter.ru")
    with running(tmp_path, *command) as (profile, _), socket.socket(socket.AF_UNIX) as client:
        wait_until(lambda: client.connect_ex(str(tmp_path / "socket")) == 0)
        client.sendall(b"GET /stuck HTTP/1.0\r\n\r\n")
        wait_until((tmp_path / "asked").exists)
        wait_until_recorded(profile, 4)
    [(rule, _, line, length, what)] = profile.rows(HANGS)
    assert (rule, line) == ("endless-wait", planted_lines("counter.ru")[1])
    assert length >= 2 * SECOND and what.startswith("A request was still waiting in IO#gets")


def killed_after(folder, seconds, *command):
    with running(folder, *command) as (profile, _):
        wait_until((folder / "stuck").exists)
        wait_until_recorded(profile, seconds)
    return profile


PRELUDE = "import os, threading, time; open('stuck', 'w'); lock = threading.Lock()\n"


def test_a_lock_whose_holder_may_yet_let_go_is_no_deadlock(tmp_path):
    program = "lock.acquire(); threading.Thread(target=lambda: lock.acquire()).start()\n"
    profile = killed_after(tmp_path, 3, PYTHON, "-c", PRELUDE + program + "time.sleep(600)")
    [(rule, *_, what)] = profile.rows(HANGS)
    assert rule == "endless-wait" and "waiting for a lock" in what


def test_a_program_that_hangs_in_a_read_is_found(tmp_path):
    program = "File.write('stuck', ''); reader, writer = IO.pipe\nreader.read(1); writer.close"
    [(rule, _, line, *_)] = killed_after(tmp_path, 4, RUBY, "-e", program).rows(HANGS)
    assert (rule, line) == ("endless-wait", 2)


def test_threads_that_are_meant_to_wait_for_ever_are_no_hang(tmp_path):
    program = (
        "threading.Thread(target=lambda: os.read(os.pipe()[0], 1)).start()\n"
        "threading.Thread(target=lambda: threading.Semaphore(0).acquire()).start()\n"
        "time.sleep(600)"
    )
    assert killed_after(tmp_path, 4, PYTHON, "-c", PRELUDE + program).rows(HANGS) == []


@pytest.mark.parametrize(
    "command",
    [
        (RUBY, "-e", "m = Mutex.new.lock; t = Thread.new { m.lock }; sleep 1.5; m.unlock; t.join"),
        (PYTHON, "-c", "import subprocess; subprocess.run(['sleep', '2.5'])"),
    ],
)
def test_a_wait_that_ends_just_before_the_program_is_no_hang(tmp_path, command):
    assert record(tmp_path, command).rows(HANGS) == []
