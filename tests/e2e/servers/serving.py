"""Starts a real server under `vmscope run`, loads it on a socket of its own, and stops it."""

import os
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import VMSCOPE, Profile

PROGRAMS = Path(__file__).parent / "programs"
PATIENCE = 180
LOOPBACK = "127.0.0.1"

# Both applications have these. /joined gives what /index does in one query, and /ping does nothing.
MIXED_LOAD = ("/ping", "/index", "/tags", "/remote")
HEALTHY_LOAD = ("/ping", "/joined")


@dataclass(frozen=True)
class Server:
    """A command that serves `program` on the file `socket` in its working directory, or else on the
    loopback port that takes the place of PORT."""

    program: str
    command: tuple

    def line_of(self, marker):
        """The number of the program's only line that has this text."""
        lines = (PROGRAMS / self.program).read_text().splitlines()
        [number] = [number for number, line in enumerate(lines, 1) if marker in line]
        return number


RAILS = Server(
    "blog.ru",
    ("/usr/bin/puma", "-e", "production", "-w", "2", "-t", "2:2", "-b", "unix://socket", "blog.ru"),
)
DJANGO = Server("blog.py", ("/usr/bin/gunicorn", "--workers=2", "--bind=unix:socket", "blog"))


def get(folder, path):
    port = folder / "port"
    with socket.socket(socket.AF_INET if port.exists() else socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        client.connect((LOOPBACK, int(port.read_text())) if port.exists() else f"{folder}/socket")
        client.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        with client.makefile("rb") as stream:
            answer = stream.read()
    if answer.split()[1:2] != [b"200"]:
        raise RuntimeError(f"{path} gave {answer[:2000]!r}")


def load(folder, paths, rounds, clients=2):
    """Asks for each path `rounds` times. A count, unlike a time, holds on a busy machine."""
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(lambda path: get(folder, path), list(paths) * rounds))


def _wait_until_served(folder, run):
    deadline = time.monotonic() + PATIENCE
    while run.poll() is None and time.monotonic() < deadline:
        with suppress(FileNotFoundError, ConnectionRefusedError):
            return get(folder, "/ping")
        time.sleep(0.05)
    raise RuntimeError(f"the server did not start:\n{(folder / 'log').read_text()[-4000:]}")


def _with_free_port(folder, command):
    if "PORT" not in command:
        return command
    with socket.create_server((LOOPBACK, 0)) as spare:
        port = str(spare.getsockname()[1])
    (folder / "port").write_text(port)
    return [port if word == "PORT" else word for word in command]


@contextmanager
def serving(folder, server, *run_options):
    """Gives the profile, which is complete once the block ends. The output is in `log`."""
    shutil.copy(PROGRAMS / server.program, folder)
    profile = Profile(folder / "profile.vms")
    program = _with_free_port(folder, server.command)
    command = [VMSCOPE, "run", "-o", profile.path, *run_options, "--", *program]
    with (folder / "log").open("w") as log:
        run = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)
    try:
        _wait_until_served(folder, run)
        yield profile
        run.terminate()
        run.wait(PATIENCE)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()


def record_under_load(folder, server, *run_options, paths=MIXED_LOAD, rounds=100):
    with serving(folder, server, *run_options) as profile:
        load(folder, paths, rounds)
    return profile
