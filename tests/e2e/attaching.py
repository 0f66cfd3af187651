"""Runs `vmscope attach` on programs that were started without it, for the tests and the soak."""

import contextlib
import http.client
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import DEPS, ROOT, VMSCOPE, Profile, vmscope

PROGRAMS = ROOT / "tests/e2e/attach/programs"


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"gave up waiting until {what}")
        time.sleep(0.005)


@dataclass
class Running:
    """A program that prints one line when it is ready, and then answers each line with one."""

    process: subprocess.Popen[str]
    greeting: str

    @property
    def pid(self) -> int:
        return self.process.pid

    def read(self) -> str:
        assert self.process.stdout
        return str(self.process.stdout.readline()).strip()

    def ask(self, line: str) -> str:
        print(line, file=self.process.stdin, flush=True)
        return self.read()


@contextlib.contextmanager
def running(*command: str | Path, user: str | None = None) -> Iterator[Running]:
    """The program must write nothing to standard error, whatever is done to it."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, user=user, process_group=0
    ) as process:
        assert process.stdout and process.stderr
        try:
            yield Running(process, process.stdout.readline().strip())
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        if complaints := process.stderr.read():
            raise RuntimeError(complaints)


@dataclass
class Attached(Profile):
    command: subprocess.Popen[str] | None = None
    summary: str = ""


@contextlib.contextmanager
def attached(folder: Path, pid: int, *options: str) -> Iterator[Attached]:
    """Records during the body, and ends that as Ctrl-C does."""
    path = folder / "attached.vms"
    words = [str(VMSCOPE), "attach", str(pid), "-o", str(path), *options]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as command:
        assert command.stderr
        profile = Attached(path, command=command, summary=command.stderr.readline())
        try:
            if profile.summary.startswith("Recording"):
                yield profile
        finally:
            command.send_signal(signal.SIGINT)
        profile.summary += command.stderr.read()
    if command.returncode or not profile.summary.startswith("Recording"):
        raise RuntimeError(f"{words} exited with {command.returncode}: {profile.summary}")


def status_of(pid: int, name: str) -> str:
    return Path(f"/proc/{pid}/status").read_text().partition(f"\n{name}:\t")[2].split("\n")[0]


def traces_in(pid: int) -> list[str]:
    """All that only a recording has: its threads, its timers and its descriptors."""
    found = [
        line for line in Path(f"/proc/{pid}/timers").read_text().split("\n") if ": 33/" in line
    ]
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += ["thread"] * ((thread / "comm").read_text() == "vmscope\n")
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            target = os.readlink(descriptor)
            is_ours = "vmscope" in target and not target.startswith(str(DEPS))
            found += [target] * (int(descriptor.name) >= 900 or is_ours)
    return found


def await_start(profile: Profile, *pids: int) -> None:
    """On a busy machine, a recording may begin after the command has stopped waiting for it. The
    thread that starts it has gone once only the recorder's two are left."""
    query = ["query", profile.path, "select count(*) from processes"]
    wait_until(lambda: vmscope(*query, status=None).stdout == f"{len(pids)}\n", "streams begin")
    wait_until(lambda: all(traces_in(pid).count("thread") == 2 for pid in pids), "hooks are in")


@contextlib.contextmanager
def recorded(folder: Path, pid: int, *options: str) -> Iterator[Attached]:
    """As `attached`, for a single process whose recording has begun before the body."""
    with attached(folder, pid, *options) as profile:
        await_start(profile, pid)
        yield profile


def wait_until_left_alone(pid: int) -> None:
    wait_until(lambda: not traces_in(pid), f"vmscope has left process {pid}")


@dataclass
class Load:
    replies: int = 0
    failures: list[str] = field(default_factory=list)

    def await_replies(self, count: int) -> None:
        wanted = self.replies + count
        wait_until(lambda: self.replies >= wanted or self.failures, "the server has replied")


def get(port: int) -> bytes:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as client:
        client.request("GET", "/")
        return client.getresponse().read()


@contextlib.contextmanager
def under_load(
    server: int | Callable[[], object], expected: object, clients: int = 3
) -> Iterator[Load]:
    """Sends requests without a pause: to a port of this machine, or by calling a function."""
    load, done = Load(), threading.Event()

    def keep_asking() -> None:
        while not done.is_set() and not load.failures:
            try:
                if (reply := get(server) if isinstance(server, int) else server()) != expected:
                    load.failures.append(repr(reply))
                load.replies += 1
            except (OSError, IndexError, http.client.HTTPException) as error:
                load.failures.append(repr(error))

    threads = [threading.Thread(target=keep_asking) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield load
    finally:
        done.set()
        for thread in threads:
            thread.join()


def attach_and_kill(folder: Path, pid: int, after: float, options: Sequence[str] = ()) -> None:
    words = [str(VMSCOPE), "attach", str(pid), "-o", str(folder / "killed.vms"), *options]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as command:
        time.sleep(after)
        command.kill()
