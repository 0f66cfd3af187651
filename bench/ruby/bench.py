"""What recording costs on RDoc, beside ruby-prof, stackprof and Ruby's own allocation tracing."""

import tempfile
from pathlib import Path

from measure import BUILD, DEPS, ROUNDS, Variant, interleave, profiled, show, timed

PROGRAM = Path(__file__).parent / "document.rb"
OLD = ["/usr/bin/ruby", str(PROGRAM)]
COMPILED = [str(DEPS / "ruby-4.0/bin/ruby"), "--yjit", str(PROGRAM)]

# For variants that take several times as long as the plain run.
FEWER_ROUNDS = max(1, ROUNDS // 3)


def recorded(folder: Path, command: list[str], *options: str) -> Variant:
    return timed(profiled(folder / "profile.vms", command, *options))


def calls(folder: Path) -> None:
    rounds = interleave(
        {
            "plain": timed(OLD),
            "empty hook": timed(OLD, env={"RUBYOPT": f"-r{BUILD}/bench/ruby/empty_hook"}),
            "calls": recorded(folder, OLD, "--record=calls"),
        }
    )
    show("3.1: empty C event hook / unprofiled", rounds.ratio("empty hook", "plain"))
    show("3.1: calls / unprofiled", rounds.ratio("calls", "plain"))
    show("3.1: calls / empty C event hook", rounds.ratio("calls", "empty hook"), at_most=1.25)


def peers(folder: Path) -> None:
    rounds = interleave(
        {
            "plain": timed(OLD),
            "ruby-prof": timed([*OLD, "ruby-prof"]),
            "traced allocations": timed([*OLD, "trace_object_allocations"]),
            "calls": recorded(folder, OLD, "--record=calls"),
            "live": recorded(folder, OLD, "--record=calls,alloc,live"),
        },
        FEWER_ROUNDS,
    )
    show("3.1: ruby-prof / unprofiled", rounds.ratio("ruby-prof", "plain"))
    show(
        "3.1: time that calls adds / time that ruby-prof adds",
        rounds.added_ratio("calls", "plain", "ruby-prof", "plain"),
        at_most=0.25,
    )
    show(
        "3.1: time that alloc and live add to calls / time that trace_object_allocations adds",
        rounds.added_ratio("live", "calls", "traced allocations", "plain"),
        at_most=0.5,
    )


def samples(folder: Path) -> None:
    rounds = interleave(
        {
            "plain": timed(OLD),
            "stackprof": timed([*OLD, "stackprof"]),
            "samples": recorded(folder, OLD, "--record=samples", "--rate=1000"),
        }
    )
    show("3.1: samples at 1 kHz / unprofiled", rounds.ratio("samples", "plain"), at_most=1.05)
    show("3.1: stackprof at 1 kHz / unprofiled", rounds.ratio("stackprof", "plain"))
    rounds = interleave({"plain": timed(COMPILED), "default": recorded(folder, COMPILED)})
    show("4.0 with YJIT: the default recording / unprofiled", rounds.ratio("default", "plain"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        calls(Path(name))
        peers(Path(name))
        samples(Path(name))
