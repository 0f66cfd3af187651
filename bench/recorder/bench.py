"""The cost of the C API's probes, and the memory that the recorder takes."""

import tempfile
from pathlib import Path

from measure import BUILD, ROUNDS, Variant, interleave, last_number, query, show

PROGRAM = BUILD / "bench/recorder/bench_recorder"
PEERS = BUILD / "bench/trace"
PEER_CALLS = 2_000_000


def case(name: str, size: int, profile: Path) -> Variant:
    return last_number(PROGRAM, name, str(size), profile)


def probes(profile: Path) -> None:
    uftrace: list[str | Path] = ["uftrace", "record", "--no-libcall", "--no-event", "-d"]
    rounds = interleave(
        {
            "one": case("pair", 1, profile),
            "wide": case("pair", 10_000, profile),
            "plain": last_number(PEERS / "plain_calls", str(PEER_CALLS)),
            "uftrace": last_number(
                *uftrace, profile.with_name("uf"), PEERS / "mcount_calls", str(PEER_CALLS)
            ),
        }
    )

    def uftrace_ns(result: dict[str, float]) -> float:
        return (result["uftrace"] - result["plain"]) / PEER_CALLS

    show("Enter and exit, ns", rounds.median(lambda r: r["one"]))
    show("uftrace, ns per call", rounds.median(uftrace_ns))
    times = rounds.median(lambda r: uftrace_ns(r) / r["one"])
    show("uftrace's cost, against an enter and exit", times, at_least=15)
    show("10,000 children in random order, against one", rounds.ratio("wide", "one"), at_most=3)


def memory(profile: Path) -> None:
    tree_bytes = case("tree-bytes", 1_000_000, profile)()
    nodes = int(query(profile, "select count(*) from nodes")[0][0])
    show("Bytes per node, at the peak", tree_bytes / nodes, at_most=128)
    short, long = (case("repeated-bytes", rounds, profile)() for rounds in (10, 100))
    show("Peak memory, in a run ten times as long", long / short, at_most=1.05)
    counts = range(1_000_000, 1_600_000, 40_000)
    worst = max(case("object-bytes", count, profile)() for count in counts)
    show("Bytes per live object, at the worst table size", worst, at_most=32)
    rounds = interleave(
        {"few": case("objects", 1_000_000, profile), "many": case("objects", 10_000_000, profile)},
        min(ROUNDS, 9),
    )
    show("Allocation and free of a tracked object, ns", rounds.median(lambda r: r["few"]) / 1e6)
    show("Time for ten times the live objects", rounds.ratio("many", "few"), at_most=12)


with tempfile.TemporaryDirectory() as folder:
    probes(Path(folder) / "profile.vms")
    memory(Path(folder) / "profile.vms")
