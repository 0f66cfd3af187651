"""Times programs that take turns on the machine, so that its changes of speed hit them alike.

On a shared machine, two runs of one program that follow each other can differ by a third. Here all
but one of the programs are stopped at any moment, and each is charged the wall time of its turns.

Timers go on while a program is stopped. So this suits programs that compute, and is unfair to a
profiler that makes up for the samples it has missed.
"""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from measure import timed

# Shorter turns follow the machine more closely, but each begins with cold caches.
SHORTEST_TURN_SECONDS = 0.02


@dataclass
class Program:
    command: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)
    status: int = 0

    def time_alone(self) -> float:
        return timed(self.command, self.env, status=self.status)()


class Run:
    """One run of a program, in a process group that is stopped between its turns."""

    def __init__(self, program: Program, cleanup: ExitStack) -> None:
        self.program = program
        self.errors = cleanup.enter_context(tempfile.TemporaryFile())
        began = time.perf_counter()
        self.process = subprocess.Popen(
            program.command,
            env={**os.environ, **program.env},
            stdout=subprocess.DEVNULL,
            stderr=self.errors,
            process_group=0,
        )
        self.seconds = time.perf_counter() - began
        self.ending = os.pidfd_open(self.process.pid)
        cleanup.callback(self.close)

    def take_turn(self, seconds: float) -> None:
        began = time.perf_counter()
        os.killpg(self.process.pid, signal.SIGCONT)
        if not select.select([self.ending], [], [], seconds)[0]:
            os.killpg(self.process.pid, signal.SIGSTOP)
        self.seconds += time.perf_counter() - began

    def has_ended(self) -> bool:
        status = self.process.poll()
        if status not in (None, self.program.status):
            self.errors.seek(0)
            said = self.errors.read()
            raise RuntimeError(f"{self.program.command} exited with {status}: {said!r}")
        return status is not None

    def close(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        os.close(self.ending)


def take_turns(programs: Mapping[str, Program], expected: Mapping[str, float]) -> dict[str, float]:
    """Runs each program once, and gives its seconds. One that is expected to take longer gets
    longer turns, so that none is left to finish alone."""
    shortest = min(expected[name] for name in programs)
    runs: dict[str, Run] = {}
    left = list(programs)
    with ExitStack() as cleanup:
        while left:
            for name in left:
                if name not in runs:
                    runs[name] = Run(programs[name], cleanup)
                runs[name].take_turn(SHORTEST_TURN_SECONDS * expected[name] / shortest)
            left = [name for name in left if not runs[name].has_ended()]
    return {name: run.seconds for name, run in runs.items()}
