"""The file that holds the benchmark's figures, and the names that they go by."""

from pathlib import Path
from typing import NamedTuple

from measure import Median

FILE = Path(__file__).with_name("results.tsv")

PLAIN = "Unprofiled, in seconds"
DEFAULT = "vmscope"
PAUSED = "vmscope `--record calls,live --paused`"
CALLS = "vmscope `--record calls`"
LIVE = "vmscope `--record samples,live`"
PROBES = "vmscope `--record calls,alloc,gc,jit`"
INTERRUPTS = "Interrupts at 1 kHz that do nothing"
EMPTY_HOOK = "A call hook that does nothing"
JP = "`luajit -jp`, asked for 1 kHz"
STACKPROF = "stackprof at 1 kHz"
RBSPY = "rbspy at 100 Hz"
RUBY_PROF = "ruby-prof"
PY_SPY = "py-spy at 100 Hz"
CPROFILE = "cProfile"
MEMRAY = "memray"
RAKU_PROFILE = "`raku --profile`"
JFR = "JFR with `settings=profile`"

EMPTY_PROGRAM = "An empty program"
ADDED_MS = "Time added, in ms"


def added_against(feature: str, peer: str) -> str:
    return f"Time that `{feature}` adds, against what {peer} adds"


class Result(NamedTuple):
    runtime: str
    program: str
    figure: str
    median: float
    low: float
    high: float
    rounds: int

    @staticmethod
    def of(runtime: str, program: str, figure: str, median: Median) -> "Result":
        value, low, high = (round(number, 3) for number in (median, *median.interval))
        return Result(runtime, program, figure, value, low, high, median.rounds)


def load() -> list[Result]:
    rows = (line.split("\t") for line in FILE.read_text().splitlines()[1:])
    return [
        Result(runtime, program, figure, float(median), float(low), float(high), int(rounds))
        for runtime, program, figure, median, low, high, rounds in rows
    ]


def save(results: list[Result]) -> None:
    rows = [Result._fields, *sorted(results, key=lambda result: result.runtime)]
    FILE.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
