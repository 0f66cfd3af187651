"""`vmscope top` on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import PYTHONS, VMSCOPE, Profile, vmscope

PROGRAM = (PYTHONS["3.11"], Path(__file__).parent / "programs/shifts.py")
PATIENCE = 120
FRAME_END, HAND_BACK = b"\x1b[?2026l", b"\x1b[?1049l"


class Terminal:
    def __init__(self, folder, arguments):
        self.ours, self.theirs = pty.openpty()
        self.modes = termios.tcgetattr(self.theirs)
        self.set_size(30, 100)
        self.unread = b""
        (folder / "tmp").mkdir()
        environment = {"TERM": "xterm", "NO_COLOR": "1", "TMPDIR": str(folder / "tmp")}
        self.top = subprocess.Popen(
            [VMSCOPE, "top", *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs),
        )

    def set_size(self, rows, columns):
        fcntl.ioctl(self.theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.ours, keys.encode())
        return self

    def read_past(self, marker, deadline):
        while marker not in self.unread:
            if not select.select([self.ours], [], [], max(0, deadline - time.monotonic()))[0]:
                raise TimeoutError(self.unread)
            self.unread += os.read(self.ours, 65536)
        before, self.unread = self.unread.split(marker, 1)
        return before.decode().replace("\r\n", "\n")

    def until(self, pattern, without="(?!)"):
        """The first frame from now on that has one pattern and lacks the other."""
        deadline, frame = time.monotonic() + PATIENCE, ""
        while not re.search(pattern, frame, re.M) or re.search(without, frame, re.M):
            assert time.monotonic() < deadline, frame
            drawn = self.read_past(FRAME_END, deadline + 5).split("\x1b[H\x1b[J")[-1]
            frame = re.sub(r"\x1b\[\d+;1H", "", drawn)
        return frame

    def end(self):
        """The exit status, and what was written after the screen was handed back."""
        self.read_past(HAND_BACK, time.monotonic() + PATIENCE)
        status = self.top.wait(PATIENCE)
        assert termios.tcgetattr(self.theirs) == self.modes
        os.write(self.theirs, b"\0")
        return status, self.read_past(b"\0", time.monotonic() + PATIENCE)


@contextmanager
def top(folder, *arguments):
    terminal = Terminal(folder, arguments)
    try:
        yield terminal
    finally:
        (folder / "end").touch()
        terminal.top.kill()
        terminal.top.wait()
        os.close(terminal.ours)
        os.close(terminal.theirs)


def first_row(title):
    return rf"^\[.\] {title}.*\n.*\n.*"


def test_it_shows_what_runs_now_and_obeys_its_keys(tmp_path):
    with top(tmp_path, "--window", "1.5", "-o", "kept.vms", "--", *PROGRAM) as terminal:
        terminal.press("c").until(first_row("Functions, by self") + r" early +\S*:15$")
        frame = terminal.until(r"GET /shift(?s:.*)nap")
        assert re.search(r"^Last .*: CPU \d+%, .* MB resident", frame, re.M)
        assert "Collector: " in frame
        assert r"nap\x1b[31m" in frame and "\x1b" not in frame
        terminal.press("l").until(first_row("Lines, by self") + r" early +\S*shifts.py:1[67]$")
        terminal.press("s").until(first_row("Lines, by total") + r" <module> +\S*shifts.py:35$")
        terminal.press("m").until(first_row("Memory") + r"MB .*python")
        terminal.press("o").until("^started$")

        paused = terminal.press("fp").until("^PAUSED")
        (tmp_path / "later").touch()
        [profile] = map(Profile, tmp_path.glob("tmp/*/profile.vms"))
        deadline = time.monotonic() + PATIENCE
        while not profile.of("late", "self_ns"):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert terminal.press("f").until("^PAUSED") == paused
        terminal.press("p").until(" late ", without=" early ")

        terminal.set_size(12, 50)
        terminal.top.send_signal(signal.SIGWINCH)
        small = terminal.press("a").until(r"\[y\]", without=".{51}")
        assert len(small.splitlines()) <= 12

        status, said = terminal.press("q").end()
    assert (status, said.splitlines()[:2]) == (0, ["started", "interrupted"])
    kept = Profile(tmp_path / "kept.vms")
    assert kept.of("early", "self_ns") and kept.of("late", "self_ns")
    assert not list((tmp_path / "tmp").iterdir())


def test_it_ends_with_the_command_and_has_its_status(tmp_path):
    with top(tmp_path, "--", "sh", "-c", "echo done; exit 7") as terminal:
        status, said = terminal.end()
    assert status == 7
    assert said.startswith("done\n") and "never started a supported runtime" in said


def test_a_signal_stops_the_command_and_restores_the_terminal(tmp_path):
    with top(tmp_path, "--", *PROGRAM) as terminal:
        terminal.until("^Last ")
        terminal.press("o").until("^started$")
        terminal.top.terminate()
        assert "interrupted" in terminal.end()[1]


def test_it_watches_a_running_process_and_leaves_it_running(tmp_path):
    with subprocess.Popen(PROGRAM, cwd=tmp_path, stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"started\n"
        with top(tmp_path, program.pid) as terminal:
            terminal.press("fc").until(first_row("Functions") + " early ")
            assert terminal.press("\x03").end()[0] == 0
            assert program.poll() is None
        assert (program.wait(), program.stdout.read()) == (7, b"")


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ((), 2, "give a process id, or a command"),
        (("12", "--window", "3"), 2, "options go before"),
        (("--window", "soon", "true"), 2, "--window takes a time"),
        (("--window", "0", "true"), 2, "at least 1s"),
        (("--", "true"), 1, "needs a terminal"),
    ],
)
def test_wrong_use_gets_one_line(arguments, status, words):
    assert words in vmscope("top", *arguments, status=status).stderr
