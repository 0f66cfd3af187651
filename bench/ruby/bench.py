"""Ruby with idle threads, deep stacks and suspended tasks, and how true its shares are.

Arguments choose among the parts: idle, truth, depth, tasks, live.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import (
    DEPS,
    ROUNDS,
    Median,
    Variant,
    interleave,
    last_number,
    profiled,
    query,
    show,
    timed,
)

HERE = Path(__file__).parent
RUBIES = {
    "3.1": ["/usr/bin/ruby"],
    "4.0": [str(DEPS / "ruby-4.0/bin/ruby")],
    "4.0 with YJIT": [str(DEPS / "ruby-4.0/bin/ruby"), "--yjit"],
}
OLD = [*RUBIES["3.1"], str(HERE / "document.rb")]
TRUTH_RUNS = 5

# For variants that take several times as long as the plain run.
FEWER_ROUNDS = max(1, ROUNDS // 3)


def recorded(folder: Path, command: list[str], *options: str) -> Variant:
    return timed(profiled(folder / "profile.vms", command, *options))


def live(folder: Path) -> None:
    rounds = interleave(
        {
            "plain": timed(OLD),
            "traced allocations": timed([*OLD, "trace_object_allocations"]),
            "calls": recorded(folder, OLD, "--record=calls"),
            "live": recorded(folder, OLD, "--record=calls,alloc,live"),
        },
        FEWER_ROUNDS,
    )
    show(
        "3.1: time that alloc and live add to calls / time that trace_object_allocations adds",
        rounds.added_ratio("live", "calls", "traced allocations", "plain"),
        at_most=0.5,
    )


def idle(folder: Path) -> None:
    for name, ruby in RUBIES.items():
        program = [*ruby, str(HERE / "document.rb"), "idle_threads"]
        rounds = interleave({"plain": timed(program), "default": recorded(folder, program)})
        what = f"{name}: default / unprofiled, with 200 idle threads"
        show(what, rounds.ratio("default", "plain"), at_most=1.05)


def shares_of(times: dict[str, float]) -> dict[str, float]:
    return {name: time / sum(times.values()) for name, time in times.items()}


def worst_error(command: list[str], output: Path) -> float:
    lines = subprocess.check_output(command, text=True).splitlines()
    unprofiled = shares_of({name: float(time) for name, time in map(str.split, lines)})
    timed(profiled(output, command))()
    cpu = dict(query(output, "select function, total_cpu_ns from functions"))
    reported = shares_of({name: float(cpu[name]) for name in unprofiled})
    return 100 * max(abs(reported[name] - unprofiled[name]) for name in unprofiled)


def truth(folder: Path) -> None:
    for name, ruby in RUBIES.items():
        command = [*ruby, str(HERE / "mixed.rb"), "1.5"]
        errors = Median.of([worst_error(command, folder / "truth.vms") for _ in range(TRUTH_RUNS)])
        show(f"{name}: mixed work, worst share's error in points", errors, at_most=2)


def depth(folder: Path) -> None:
    program = [*RUBIES["4.0"], str(HERE / "deep.rb")]
    for features in ("live", "calls,live"):
        runs = {
            frames: last_number(
                *profiled(folder / "depth.vms", [*program, frames], "--record", features)
            )
            for frames in ("10", "5000")
        }
        ratio = interleave(runs, FEWER_ROUNDS).ratio("5000", "10")
        show(f"4.0, {features}: an allocation 5,000 frames deep / 10 deep", ratio, at_most=1.5)


def tasks(folder: Path) -> None:
    server = [*RUBIES["3.1"], str(HERE / "tasks.rb")]
    rounds = interleave(
        {
            "plain": last_number(*server),
            "default": last_number(*profiled(folder / "tasks.vms", server)),
        }
    )
    kept = rounds.ratio("default", "plain")
    show("3.1: throughput kept with 10,000 suspended fibers", kept, at_least=0.95)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (idle, truth, depth, tasks, live)}
    with tempfile.TemporaryDirectory() as temporary:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(temporary))
