"""The cost of recording memory from malloc, beside memray."""

import tempfile
from pathlib import Path

from measure import DEPS, ROOT, Variant, interleave, profiled, show, timed

HERE = Path(__file__).resolve().parent
PYTHON = DEPS / "pandas/bin/python"
SAMPLED = ("--record", "samples,live", "--alloc-rate", "512K")
EXACT = ("--record", "samples,live")

Command = list[str | Path]


def variants(command: Command, folder: Path) -> dict[str, Variant]:
    output = folder / "profile.vms"
    return {
        "bare": timed(command),
        "sampled": timed(profiled(output, command, *SAMPLED)),
        "exact": timed(profiled(output, command, *EXACT)),
    }


def beside_memray(name: str, program: Command, folder: Path) -> None:
    """vmscope follows Python's own allocators as well as malloc, so memray is asked to as well."""
    memray: Command = [PYTHON, "-m", "memray", "run", "-qfo", folder / "memray.bin"]
    rounds = interleave(
        variants([PYTHON, *program], folder)
        | {"memray": timed([*memray, "--trace-python-allocators", *program])}
    )
    show(f"{name}: `live` at 512K / unprofiled", rounds.ratio("sampled", "bare"), at_most=1.05)
    show(f"{name}: exact `live` / unprofiled", rounds.ratio("exact", "bare"))
    show(f"{name}: memray / unprofiled", rounds.ratio("memray", "bare"))
    added = rounds.added_ratio("exact", "bare", "memray", "bare")
    show(f"{name}: added by exact `live` / added by memray", added, at_most=0.25)


def alone(name: str, command: Command, folder: Path) -> None:
    rounds = interleave(variants(command, folder))
    show(f"{name}: `live` at 512K / unprofiled", rounds.ratio("sampled", "bare"), at_most=1.05)
    show(f"{name}: exact `live` / unprofiled", rounds.ratio("exact", "bare"))


with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    beside_memray("pandas", [HERE / "frames.py"], scratch)
    beside_memray("SQLite", [HERE / "queries.py"], scratch)
    beside_memray("ast", [ROOT / "bench/python/workloads.py", "ast", "3"], scratch)
    alone("Ruby 4.0, RDoc", [DEPS / "ruby-4.0/bin/ruby", ROOT / "bench/ruby/document.rb"], scratch)
