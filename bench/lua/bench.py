"""What recording costs on Lua 5.4, and how true its shares are.

Arguments choose among the parts: luacheck, dkjson, truth, live.
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measure import BUILD, ROOT, interleave, profiled, query, show, timed

LUA = "/usr/bin/lua5.4"
HERE = Path(__file__).parent
WORKLOADS = ROOT / "bench/workloads"
TRUTH_RUNS = 10

RECORDINGS = {
    "default": [],
    "calls": ["--record", "calls"],
    "alloc": ["--record", "calls,alloc"],
    "live": ["--record", "calls,live"],
    "samples": ["--record", "samples"],
    "samples at 1 kHz": ["--record", "samples", "--rate", "1000"],
    "production": ["--record", "samples,live", "--alloc-rate", "512K"],
}


def overhead(folder: Path, name: str, arguments: Sequence[str], status: int) -> None:
    program: list[str | Path] = [WORKLOADS / f"{name}.lua", *arguments]
    modules = {"LUA_CPATH": f"{BUILD}/bench/lua/?.so;;", "LUA_PATH": f"{HERE}/?.lua;;"}
    plain = timed([LUA, *program], status=status)
    rounds = interleave(
        {
            "plain": plain,
            "empty hook": timed([LUA, "-lempty_hook", *program], modules, status=status),
        }
        | {
            key: timed(profiled(folder / f"{key}.vms", [LUA, *program], *options), status=status)
            for key, options in RECORDINGS.items()
        }
    )
    in_lua = timed([LUA, "-lhook_profiler", *program], modules, status=status)
    plain_seconds = rounds.median(lambda r: r["plain"])

    show(f"{name}: empty C hook / unprofiled", rounds.ratio("empty hook", "plain"))
    show(f"{name}: profiler written in Lua / unprofiled", in_lua() / plain_seconds)
    show(f"{name}: default (calls, gc) / unprofiled", rounds.ratio("default", "plain"))
    for what, top, bottom, goal in [
        ("default (calls, gc) / empty C hook", "default", "empty hook", 1.25),
        ("calls / empty C hook", "calls", "empty hook", 1.25),
        ("calls and alloc / calls", "alloc", "calls", 1.15),
        ("calls, alloc and live / calls", "live", "calls", 1.4),
        ("samples / unprofiled", "samples", "plain", 1.05),
        ("samples at 1 kHz / unprofiled", "samples at 1 kHz", "plain", 1.05),
        ("samples, sampled alloc and live / unprofiled", "production", "plain", 1.10),
    ]:
        show(f"{name}: {what}", rounds.ratio(top, bottom), at_most=goal)
    megabytes = (folder / "default.vms").stat().st_size / 1e6
    show(f"{name}: default profile, MB", megabytes, at_most=5)


def first_number(command: Sequence[str | Path]) -> float:
    return float(subprocess.check_output(command, text=True).split()[0])


def reported_share(profile: Path, kind: str) -> float:
    names = f"('callers.{kind}', 'loop')"
    totals = dict(
        query(profile, f"select function, total_ns from functions where function in {names}")
    )
    return int(totals[f"callers.{kind}"]) / sum(map(int, totals.values()))


def truth(folder: Path) -> None:
    output = folder / "truth.vms"
    for kind, what in {"lua": "Lua functions", "c": "C functions", "method": "methods"}.items():
        share = first_number([LUA, HERE / "halves.lua", kind, "800000"])
        command: list[str | Path] = [LUA, HERE / "halves.lua", kind]
        command.append(str(int(800_000 * share / (1 - share))))
        true_shares, reported = [], []
        for _ in range(TRUTH_RUNS):
            true_shares.append(first_number(command))
            first_number(profiled(output, command))
            reported.append(reported_share(output, kind))
        errors = sorted(abs(share - statistics.median(true_shares)) for share in reported)
        show(f"share of tiny {what}: points of error, 9 runs of 10", 100 * errors[-2], at_most=4)


def live(folder: Path) -> None:
    def hold(count: int, features: str) -> list[str | Path]:
        command: list[str | Path] = [LUA, HERE / "hold.lua", str(count)]
        return profiled(folder / "live.vms", command, "--record", features)

    per_object = max(
        (first_number(hold(count, "calls,live")) - first_number(hold(count, "calls,alloc"))) / count
        for count in (700_000, 1_000_000, 1_400_000)
    )
    show("bytes per tracked live object, worst of three heap sizes", per_object, at_most=32)
    rounds = interleave(
        {"few": timed(hold(200_000, "calls,live")), "many": timed(hold(2_000_000, "calls,live"))},
        rounds=5,
    )
    show("time for 2 million live objects / 200,000", rounds.ratio("many", "few"), at_most=12)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = {
            "luacheck": lambda: overhead(folder, "luacheck", [], status=1),
            "dkjson": lambda: overhead(folder, "dkjson", ["10"], status=0),
            "truth": lambda: truth(folder),
            "live": lambda: live(folder),
        }
        for part in sys.argv[1:] or parts:
            parts[part]()


main()
