"""Interleaved timing for the benchmarks. Each figure is a ratio within one round."""

import math
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
DEPS = Path(os.environ.get("VMSCOPE_DEPS", Path.home() / ".cache/vmscope"))
VMSCOPE = str(BUILD / "vmscope")
ROUNDS = int(os.environ.get("VMSCOPE_BENCH_ROUNDS", "21"))

# The range of fewer rounds than this holds the true median less than 95% of the time.
ROUNDS_FOR_AN_INTERVAL = 6

Variant = Callable[[], float]


def timed(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    status: int = 0,
) -> Variant:
    """A variant that runs `command` and gives its wall time in seconds."""

    def run() -> float:
        start = time.perf_counter()
        result = subprocess.run(
            command,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        elapsed = time.perf_counter() - start
        if result.returncode != status:
            raise RuntimeError(f"{command} exited with {result.returncode}: {result.stderr!r}")
        return elapsed

    return run


def last_number(*command: str | Path) -> Variant:
    """A variant for a program that times itself."""
    return lambda: float(subprocess.check_output(command).split()[-1])


def profiled(output: Path, command: Sequence[str | Path], *options: str) -> list[str | Path]:
    return [VMSCOPE, "run", "--quiet", "-o", output, *options, "--", *command]


def requests_a_second(port: int, path: str = "/") -> float:
    """Two seconds of wrk against a server on the loopback interface."""
    load = ["wrk", "-t1", "-c16", "-d2s", f"http://127.0.0.1:{port}{path}"]
    report = subprocess.check_output(load, text=True)
    if "Non-2xx" in report:
        raise RuntimeError(report)
    return float(report.partition("Requests/sec:")[2].split()[0])


def query(profile: Path, sql: str) -> list[list[str]]:
    output = subprocess.check_output([VMSCOPE, "query", profile, sql], text=True)
    return [line.split("\t") for line in output.splitlines()]


class Median(float):
    """A median over rounds, with a 95% confidence interval that assumes no distribution."""

    interval: tuple[float, float]
    rounds: int

    @staticmethod
    def of(values: Sequence[float]) -> "Median":
        """Each round falls below the true median as a coin falls heads, which gives the number of
        rounds to leave out at each end. With too few rounds, the interval is their whole range."""
        median = Median(statistics.median(values))
        ordered, count, left_out = sorted(values), len(values), 0
        while sum(math.comb(count, heads) for heads in range(left_out + 2)) / 2**count <= 0.025:
            left_out += 1
        median.interval, median.rounds = (ordered[left_out], ordered[-1 - left_out]), count
        return median


@dataclass
class Rounds:
    results: list[dict[str, float]]

    def median(self, figure: Callable[[dict[str, float]], float]) -> float:
        return Median.of([figure(result) for result in self.results])

    def ratio(self, top: str, bottom: str) -> float:
        return self.median(lambda r: r[top] / r[bottom])

    def added_ratio(self, top: str, top_base: str, bottom: str, bottom_base: str) -> float:
        """What `top` adds to its base, over what `bottom` adds to its own."""
        return self.median(lambda r: (r[top] - r[top_base]) / (r[bottom] - r[bottom_base]))


def interleave(variants: Mapping[str, Variant], rounds: int = ROUNDS) -> Rounds:
    """Runs every variant once a round, in a shuffled order, so that drift hits them alike."""
    shuffler = random.Random(0)
    names = list(variants)
    return Rounds(
        [
            {name: variants[name]() for name in shuffler.sample(names, len(names))}
            for _ in range(rounds)
        ]
    )


def verdict(figure: float, holds: Callable[[float], bool]) -> str:
    """A median decides a goal only if its whole interval is on one side."""
    if not isinstance(figure, Median):
        return "met" if holds(figure) else "missed"
    if figure.rounds < ROUNDS_FOR_AN_INTERVAL or len(set(map(holds, figure.interval))) > 1:
        return "undecided"
    return "met" if holds(figure) else "missed"


def show(
    what: str, figure: float, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Prints one figure as a row of a Markdown table, with its goal if it has one."""
    goal = outcome = spread = ""
    if at_most is not None:
        goal, outcome = f"at most {at_most:.3g}", verdict(figure, lambda x: x <= at_most)
    if at_least is not None:
        goal, outcome = f"at least {at_least:.3g}", verdict(figure, lambda x: x >= at_least)
    if isinstance(figure, Median):
        spread = "{:.4g} to {:.4g}, in {} rounds".format(*figure.interval, figure.rounds)
    print(f"| {what} | {figure:.4g} | {spread} | {goal} | {outcome} |", flush=True)
