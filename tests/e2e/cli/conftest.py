import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from harness import BUILD, VMSCOPE, record, vmscope


@pytest.fixture(scope="session")
def record_known(tmp_path_factory):
    """Profiles tests/cli/known_events.c."""

    def run(*arguments, options=("--clock", "exact")):
        program = BUILD / "tests/cli/cli_known_events"
        return record(tmp_path_factory.mktemp("known"), [program, *arguments], "--quiet", *options)

    return run


@pytest.fixture(scope="session")
def known(record_known):
    return record_known("all")


@pytest.fixture(scope="session")
def view_names():
    listing = vmscope("report", "--help").stdout.split("Views:")[1]
    names = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert len(names) > 20
    return names


@pytest.fixture(scope="session")
def on_terminal():
    """Runs vmscope with a terminal as its output, and returns what the terminal received."""

    def run(*arguments, columns=80, env=None):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        plain = {"TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8"}
        with subprocess.Popen(
            [VMSCOPE, *arguments],
            stdout=theirs,
            stderr=theirs,
            env=os.environ | plain | (env or {}),
        ) as process:
            os.close(theirs)
            received = b""
            try:
                while block := os.read(ours, 65536):
                    received += block
            except OSError:  # How Linux says that the other end has closed.
                os.close(ours)
        assert process.returncode == 0, received
        return received.decode().replace("\r\n", "\n")

    return run
