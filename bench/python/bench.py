"""The Python adapter against cProfile, memray and an empty hook."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import BUILD, DEPS, ROUNDS, Median, Variant, interleave, profiled, query, show, timed

WORKLOADS = Path(__file__).with_name("workloads.py")
SHORT_CALLS = Path(__file__).with_name("short_calls.py")
PYTHONS = {"3.11": Path("/usr/bin/python3")} | {
    version: DEPS / f"python-{version}/bin/python" for version in ("3.12", "3.13", "3.14")
}
FEWER_ROUNDS = max(1, ROUNDS // 3)
MEMRAY = """
import memray, runpy, sys
output = memray.FileDestination(sys.argv.pop(1), overwrite=True, compress_on_exit=False)
with memray.Tracker(destination=output, trace_python_allocators=True):
    runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def variants(version: str, workload: str, scratch: Path) -> dict[str, Variant]:
    python = PYTHONS[version]
    program: list[str | Path] = [WORKLOADS, workload, "1"]

    def recording(features: str) -> Variant:
        return timed(profiled(scratch / "out.vms", [python, *program], "--record", features))

    chosen = {
        "plain": timed([python, *program]),
        "calls": recording("calls"),
        "cProfile": timed([python, "-m", "cProfile", "-o", scratch / "out.prof", *program]),
        "an empty C hook": timed(
            [python, *program, "empty_hook"], {"PYTHONPATH": str(BUILD / "bench/python" / version)}
        ),
    }
    if version == "3.13":
        chosen |= {
            "calls,live": recording("calls,live"),
            "memray": timed([python, "-c", MEMRAY, scratch / "out.bin", *program]),
            "importing memray": timed([python, *program, "memray"]),
        }
    return chosen


def compare(version: str, workload: str, scratch: Path) -> None:
    has_goals = version == "3.13"
    runs = variants(version, workload, scratch)
    rounds = interleave(runs, ROUNDS if has_goals else FEWER_ROUNDS)
    title = f"Python {version}, {workload}"
    for name in runs:
        if name not in ("plain", "importing memray"):
            show(f"{title}: {name} / unprofiled", rounds.ratio(name, "plain"))
    show(
        f"{title}: time added by calls / by cProfile",
        rounds.added_ratio("calls", "plain", "cProfile", "plain"),
        0.5 if has_goals else None,
    )
    if has_goals:
        show(
            f"{title}: time added by alloc and live / by memray",
            rounds.added_ratio("calls,live", "calls", "memray", "importing memray"),
            0.25,
        )


def sampling(workload: str, scratch: Path) -> None:
    """A longer run, since a cost this small would otherwise be all start-up."""
    command: list[str | Path] = [PYTHONS["3.13"], WORKLOADS, workload, "4"]
    output = scratch / "out.vms"
    sampled = profiled(output, command, "--record", "samples", "--rate", "1000")
    rounds = interleave({"plain": timed(command), "samples": timed(sampled)})
    title = f"Python 3.13, {workload}"
    show(f"{title}: samples at 1 kHz / unprofiled", rounds.ratio("samples", "plain"), 1.05)
    [[rate]] = query(output, "select sum(samples) * 1e9 / sum(raw_self_ns) from functions")
    show(f"{title}: samples a second", float(rate))


def truth(version: str, statements: int, scratch: Path) -> None:
    """The two callees do the same work, so each has at least half of what the calls leave."""
    output = scratch / "out.vms"
    command: list[str | Path] = [PYTHONS[version], SHORT_CALLS, str(statements)]
    sampled = profiled(output, command, "--record", "samples", "--rate", "5000")
    call_ns, lost = [], []
    for _ in range(FEWER_ROUNDS):
        turn_ns, overhead = map(float, subprocess.check_output(sampled).split())
        rows = query(output, "select function, samples from functions where function like 'work%'")
        samples = {function: int(count) for function, count in rows}
        least = min(samples["working_function"], samples["working_generator"])
        call_ns.append(turn_ns / 2)
        lost.append(100 * max(0, (1 - overhead) / 2 - least / sum(samples.values())))
    title = f"Python {version}, calls of {statistics.median(call_ns) / 1000:.2g} us"
    show(f"{title}: points of share lost", Median.of(lost))
    show(f"{title}: the same in the worst run", max(lost))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for version in PYTHONS:
            for statements in (5, 50, 500):
                truth(version, statements, Path(scratch))
        for workload in ("ast", "pydoc"):
            sampling(workload, Path(scratch))
            for version in ("3.13", "3.11", "3.12", "3.14"):
                compare(version, workload, Path(scratch))


if __name__ == "__main__":
    main()
