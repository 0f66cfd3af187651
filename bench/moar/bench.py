"""The cost of recording Raku, beside MoarVM's own profiler."""

import os
import tempfile
from pathlib import Path

from measure import interleave, profiled, show, timed

HERE = Path(__file__).resolve().parent
RAKU = "/usr/bin/raku"
ROUNDS = int(os.environ.get("VMSCOPE_BENCH_ROUNDS", "15"))
# Both profilers with probes are slow, so they get fewer rounds.
PROBE_ROUNDS = max(ROUNDS // 3, 1)

# Each program's argument for the default, and for probes.
SIZES = {"orders": ("4", "6"), "recursion": ("32", "30")}


def measure_default(name: str, program: list[str | Path], folder: Path) -> None:
    command = [RAKU, *program]
    variants = {"bare": timed(command), "default": timed(profiled(folder / "default.vms", command))}
    rounds = interleave(variants, ROUNDS)
    show(f"{name}: default / unprofiled", rounds.ratio("default", "bare"), at_most=1.03)


def measure_probes(name: str, program: list[str | Path], folder: Path) -> None:
    features = "calls,alloc,gc,jit"
    variants = {
        "bare": timed([RAKU, *program]),
        "probes": timed(profiled(folder / "probes.vms", [RAKU, *program], "--record", features)),
        "peer": timed([RAKU, f"--profile={folder}/peer.sql", *program]),
    }
    rounds = interleave(variants, PROBE_ROUNDS)
    show(f"{name}: `{features}` / unprofiled", rounds.ratio("probes", "bare"))
    show(f"{name}: `raku --profile` / unprofiled", rounds.ratio("peer", "bare"))
    show(f"{name}: `{features}` / `raku --profile`", rounds.ratio("probes", "peer"), at_most=1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, (large, small) in SIZES.items():
            measure_default(name, [HERE / f"{name}.raku", large], Path(folder))
            measure_probes(name, [HERE / f"{name}.raku", small], Path(folder))


if __name__ == "__main__":
    main()
