"""The cost of native stacks beside py-spy's, and their shares beside perf's."""

import os
import subprocess
import tempfile
from pathlib import Path

from measure import DEPS, Median, Variant, interleave, profiled, query, show, timed

PYTHON = DEPS / "numpy/bin/python"
PY_SPY = DEPS / "py-spy/bin/py-spy"
PROGRAM = Path(__file__).parent / "libraries.py"
LIBRARIES = {"NumPy": "_multiarray_umath", "zlib": "libz.", "SQLite": "libsqlite3"}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
ROUNDS = int(os.environ.get("VMSCOPE_BENCH_ROUNDS", "7"))


def spying(folder: Path, command: list[str | Path]) -> Variant:
    """py-spy's status is 1 if the program ends between two of its samples."""
    stacks = folder / "spy.txt"
    options: list[str | Path] = ["--native", "--rate", "100", "--format", "raw", "-o", stacks]
    spy = timed(
        ["sh", "-c", '"$@" || true', "sh", PY_SPY, "record", *options, "--", *command], ONE_THREAD
    )

    def run() -> float:
        stacks.unlink(missing_ok=True)
        seconds = spy()
        if "libz." not in stacks.read_text():
            raise RuntimeError("py-spy recorded no native frames")
        return seconds

    return run


def measure_cost(folder: Path) -> None:
    command: list[str | Path] = [PYTHON, PROGRAM, "25"]
    variants = {
        features: timed(profiled(folder / "p.vms", command, "--record", features), ONE_THREAD)
        for features in ("samples", "samples,native")
    }
    variants |= {"plain": timed(command, ONE_THREAD), "py-spy": spying(folder, command)}
    rounds = interleave(variants, ROUNDS)
    show("`samples,native` / unprofiled", rounds.ratio("samples,native", "plain"), at_most=1.05)
    show("`samples,native` / `samples` alone", rounds.ratio("samples,native", "samples"))
    show("`py-spy --native` at 100 Hz / unprofiled", rounds.ratio("py-spy", "plain"))


def perf_shares(folder: Path) -> dict[str, float]:
    data = folder / "perf.data"
    record: list[str | Path] = ["perf", "record", "-q", "-e", "cpu-clock", "-g", "-o", data]
    timed([*record, PYTHON, PROGRAM, "30"], ONE_THREAD)()
    listing = subprocess.check_output(["perf", "script", "-i", data, "-F", "ip,dso"], text=True)
    # Time in the kernel belongs to the library that entered it, as it does in a profile.
    innermost = [
        next((frame for frame in stack.splitlines() if "(/" in frame), "")
        for stack in listing.strip().split("\n\n")
    ]
    return {
        name: sum(part in frame for frame in innermost) / len(innermost)
        for name, part in LIBRARIES.items()
    }


def own_shares(folder: Path) -> dict[str, float]:
    profile = folder / "p.vms"
    timed(profiled(profile, [PYTHON, PROGRAM, "30"], "--record", "native"), ONE_THREAD)()
    [[whole]] = query(profile, "select sum(self_cpu_ns) from functions where id != 1")
    rows = query(profile, "select library, sum(cpu_ns) from libraries group by 1")
    return {
        name: sum(int(ns) for library, ns in rows if part in library) / int(whole)
        for name, part in LIBRARIES.items()
    }


def measure_shares(folder: Path) -> None:
    pairs = [(own_shares(folder), perf_shares(folder)) for _ in range(min(ROUNDS, 3))]
    for name in LIBRARIES:
        points = Median.of([100 * abs(own[name] - peer[name]) for own, peer in pairs])
        show(f"Points from perf's {pairs[0][1][name]:.0%} for {name}", points, at_most=3)


with tempfile.TemporaryDirectory() as scratch:
    measure_shares(Path(scratch))
    measure_cost(Path(scratch))
