"""The cost of writing and reading a trace, and how the commands scale with the size of a tree."""

import os
import subprocess
import tempfile
from pathlib import Path

from measure import BUILD, ROUNDS, VMSCOPE, interleave, last_number, show, timed

PROGRAMS = BUILD / "bench/trace"
CALLS = 2_000_000
SMALL, LARGE = 100_000, 1_000_000
FORMATS = ["pprof", "speedscope", "callgrind", "folded", "chrome", "pstats", "sqlite"]


def peak_bytes(*command: str | Path) -> int:
    """A child starts with its parent's peak, so a small program goes between this one and it."""
    measured = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    return 1024 * int(measured.stderr.split()[-1])


def record_trace(calls: int, path: Path) -> int:
    """Returns how many events the trace holds, having checked that none was dropped."""
    subprocess.check_output([PROGRAMS / "traced_calls", str(calls), path])
    events = int(subprocess.check_output([PROGRAMS / "count_events", path]).split()[0])
    if events < 2 * calls:
        raise RuntimeError(f"the trace of {calls} calls has only {events} events")
    return events


def tracing(folder: Path) -> None:
    trace, long_trace = folder / "trace.vms", folder / "long.vms"
    events = record_trace(CALLS, trace)
    record_trace(10 * CALLS, long_trace)
    uftrace: list[str | Path] = ["uftrace", "record", "--no-libcall", "--no-event", "-d"]
    rounds = interleave(
        {
            "plain": last_number(PROGRAMS / "plain_calls", str(CALLS)),
            "traced": last_number(PROGRAMS / "traced_calls", str(CALLS), folder / "out.vms"),
            "uftrace": last_number(*uftrace, folder / "uf", PROGRAMS / "mcount_calls", str(CALLS)),
            "read": last_number(PROGRAMS / "count_events", trace),
        }
    )
    for name, title in (("traced", "vmscope"), ("uftrace", "uftrace")):
        added = rounds.median(lambda r, name=name: r[name] - r["plain"])  # type: ignore[misc]
        show(f"Traced call and return, {title}, ns", added / CALLS)
    ratio = rounds.added_ratio("traced", "plain", "uftrace", "plain")
    show("Traced call and return, against uftrace", ratio, at_most=0.5)
    show("Bytes per event", os.path.getsize(trace) / events, at_most=4)
    show("Reader, million events per second", events / rounds.median(lambda r: r["read"]) * 1e3)
    show("Reader's rate, against the recorder's", rounds.ratio("traced", "read"), at_least=0.5)
    short_peak, long_peak = (peak_bytes(PROGRAMS / "count_events", t) for t in (trace, long_trace))
    show("Reader's peak memory, MB", long_peak / 1e6)
    show("Reader's peak memory, on ten times the events", long_peak / short_peak, at_most=1.25)


def scaling(folder: Path) -> None:
    def profile(nodes: int, seed: int = 0) -> Path:
        return folder / f"{nodes}-{seed}.vms"

    def commands(nodes: int) -> dict[str, list[str | Path]]:
        def export(kind: str) -> list[str | Path]:
            """Each format has a file of its own, since an export replaces no other kind."""
            return ["export", profile(nodes), "-o", folder / kind, "--format", kind]

        views: dict[str, list[str | Path]] = {
            "report": ["report", profile(nodes)],
            "diff": ["diff", profile(nodes), profile(nodes, 1)],
        }
        return views | {f"export --format {name}": export(name) for name in FORMATS}

    for nodes in (SMALL, LARGE):
        for seed in (0, 1):
            make: list[str | Path] = [PROGRAMS / "make_profile", str(nodes), profile(nodes, seed)]
            subprocess.run([*make, str(seed)], check=True)
    for name in commands(SMALL):
        variants = {str(n): timed([VMSCOPE, *commands(n)[name]]) for n in (SMALL, LARGE)}
        rounds = interleave(variants, rounds=min(ROUNDS, 7))
        show(f"`{name}`, a million nodes, seconds", rounds.median(lambda r: r[str(LARGE)]))
        show(f"`{name}`, against 100,000 nodes", rounds.ratio(str(LARGE), str(SMALL)), at_most=12)
    peak = peak_bytes(VMSCOPE, "report", profile(LARGE))
    show("`report`, bytes per node", peak / LARGE, at_most=300)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        tracing(Path(temporary))
        scaling(Path(temporary))
