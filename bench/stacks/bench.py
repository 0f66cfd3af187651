"""The cost of native stacks beside py-spy's, and their shares beside perf's."""

import subprocess
import tempfile
from pathlib import Path

from measure import DEPS, Median, interleave, profiled, query, show, timed

PYTHON = DEPS / "numpy/bin/python"
PROGRAM = Path(__file__).parent / "libraries.py"
LIBRARIES = {"NumPy": "_multiarray_umath", "zlib": "libz.", "SQLite": "libsqlite3"}
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def measure_cost(folder: Path) -> None:
    command: list[str | Path] = [PYTHON, PROGRAM, "25"]
    spy: list[str | Path] = [DEPS / "py-spy/bin/py-spy", "record", "--native", "--rate", "100"]
    native = profiled(folder / "p.vms", command, "--record", "samples,native")
    # py-spy's status is 1 if the program ends between two of its samples.
    ignore_status: list[str | Path] = ["sh", "-c", '"$@" || true', "sh"]
    rounds = interleave(
        {
            "plain": timed(command, ONE_THREAD),
            "native": timed(native, ONE_THREAD),
            "py-spy": timed(
                [*ignore_status, *spy, "-o", folder / "spy.svg", "--", *command], ONE_THREAD
            ),
        }
    )
    show("`samples,native` / unprofiled", rounds.ratio("native", "plain"), at_most=1.05)
    show("`py-spy --native` at 100 Hz / unprofiled", rounds.ratio("py-spy", "plain"))


def perf_shares(folder: Path) -> dict[str, float]:
    data = folder / "perf.data"
    record: list[str | Path] = ["perf", "record", "-q", "-e", "cpu-clock", "-g", "-o", data]
    timed([*record, PYTHON, PROGRAM, "60"], ONE_THREAD)()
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
    timed(profiled(profile, [PYTHON, PROGRAM, "60"], "--record", "native"), ONE_THREAD)()
    [[whole]] = query(profile, "select sum(self_cpu_ns) from functions where id != 1")
    rows = query(profile, "select library, sum(cpu_ns) from libraries group by 1")
    return {
        name: sum(int(ns) for library, ns in rows if part in library) / int(whole)
        for name, part in LIBRARIES.items()
    }


def measure_shares(folder: Path) -> None:
    pairs = [(own_shares(folder), perf_shares(folder)) for _ in range(3)]
    for name in LIBRARIES:
        points = Median.of([100 * abs(own[name] - peer[name]) for own, peer in pairs])
        show(f"Points from perf's {pairs[0][1][name]:.0%} for {name}", points, at_most=3)


with tempfile.TemporaryDirectory() as scratch:
    measure_shares(Path(scratch))
    measure_cost(Path(scratch))
