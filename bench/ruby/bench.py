"""What recording costs on RDoc, beside ruby-prof, stackprof and Ruby's own allocation tracing."""

import tempfile
from pathlib import Path

from measure import BUILD, DEPS, ROUNDS, Variant, interleave, profiled, show, timed

PROGRAM = Path(__file__).parent / "document.rb"
OLD = ["/usr/bin/ruby", str(PROGRAM)]
COMPILED = [str(DEPS / "ruby-4.0/bin/ruby"), "--yjit", str(PROGRAM)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def recorded(command: list[str], *options: str) -> Variant:
            return timed(profiled(Path(folder) / "profile.vms", command, *options))

        rounds = interleave(
            {
                "plain": timed(OLD),
                "empty hook": timed(OLD, env={"RUBYOPT": f"-r{BUILD}/bench/ruby/empty_hook"}),
                "ruby-prof": timed([*OLD, "ruby-prof"]),
                "stackprof": timed([*OLD, "stackprof"]),
                "traced allocations": timed([*OLD, "trace_object_allocations"]),
                "calls": recorded(OLD, "--record=calls"),
                "samples": recorded(OLD, "--record=samples", "--rate=1000"),
                "live": recorded(OLD, "--record=calls,alloc,live"),
            }
        )
        compiled = interleave(
            {"plain": timed(COMPILED), "default": recorded(COMPILED)}, max(1, ROUNDS // 3)
        )
    show("3.1: empty C event hook / unprofiled", rounds.ratio("empty hook", "plain"))
    show("3.1: ruby-prof / unprofiled", rounds.ratio("ruby-prof", "plain"))
    show("3.1: calls / unprofiled", rounds.ratio("calls", "plain"))
    show("3.1: calls / empty C event hook", rounds.ratio("calls", "empty hook"), at_most=1.25)
    show(
        "3.1: time that calls adds / time that ruby-prof adds",
        rounds.added_ratio("calls", "plain", "ruby-prof", "plain"),
        at_most=0.25,
    )
    show("3.1: samples at 1 kHz / unprofiled", rounds.ratio("samples", "plain"), at_most=1.05)
    show("3.1: stackprof at 1 kHz / unprofiled", rounds.ratio("stackprof", "plain"))
    show(
        "3.1: time that alloc and live add to calls / time that trace_object_allocations adds",
        rounds.added_ratio("live", "calls", "traced allocations", "plain"),
        at_most=0.5,
    )
    show("4.0 with YJIT: the default recording / unprofiled", compiled.ratio("default", "plain"))


if __name__ == "__main__":
    main()
