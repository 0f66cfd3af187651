"""Starts programs that hang, and dumps them."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, execute, vmscope

PROGRAMS = Path(__file__).parent / "dump/programs"
PATIENCE = 60


@contextlib.contextmanager
def started(*command, **options):
    """Gives the process once it has printed a line, which is its `greeting`."""
    with subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    ) as process:
        try:
            is_ready = select.select([process.stdout], [], [], PATIENCE)[0]
            process.greeting = is_ready and process.stdout.readline()
            if not process.greeting:
                raise RuntimeError(f"{command} printed nothing")
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@dataclass
class Dump:
    """One process of `dump --json`."""

    facts: dict

    @property
    def stacks(self):
        return self.facts["stacks"]

    def named(self, name):
        [stack] = [each for each in self.stacks if each["name"] == name]
        return stack

    def inside(self, function):
        return [each for each in self.stacks if function in functions(each)]

    def wait(self, name):
        """What a stack waits for, and the names of those that it depends on."""
        wait = self.named(name)["waits_for"]
        return wait and (wait["what"], [self.stacks[other]["name"] for other in wait["stacks"]])

    @property
    def deadlocks(self):
        cycles = self.facts["deadlocks"]
        return sorted(sorted(self.stacks[index]["name"] for index in cycle) for cycle in cycles)


def functions(stack):
    return [frame["function"] for frame in stack["frames"]]


def dumps(pid, *options):
    return [Dump(each) for each in json.loads(vmscope("dump", "--json", *options, pid).stdout)]


def eventually(check):
    """A program says that it is ready just before it waits, so the first dumps may be early."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return check()
        except (AssertionError, ValueError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def check_dump(pid, check):
    """Waits until `check` accepts the dump of that process, and gives it."""

    def attempt():
        [dump] = dumps(pid, "--no-workers")
        check(dump)
        return dump

    return eventually(attempt)


def line_of(path, text):
    [line] = [n for n, each in enumerate(Path(path).read_text().split("\n"), 1) if text in each]
    return line


def assert_survives_tears(pid, rounds=30):
    tool = BUILD / "tests/dump/torn_reads"
    assert int(execute(tool, BUILD / "lib/vmscope", pid, rounds, timeout=120).stdout) > 0
