"""The cost of sampling memory. bench/cost measures the exact recording, beside memray."""

import os
import tempfile
from pathlib import Path

from measure import DEPS, ROOT, Variant, interleave, profiled, show, timed

HERE = Path(__file__).resolve().parent
PYTHON = DEPS / "pandas/bin/python"
DKJSON = ROOT / "bench/workloads/dkjson.lua"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}

ROUNDS = int(os.environ.get("VMSCOPE_BENCH_ROUNDS", "7"))

Command = list[str | Path]


def recording(folder: Path, command: Command, *options: str) -> Variant:
    return timed(profiled(folder / "profile.vms", command, "--record", *options), ONE_THREAD)


def measure_sampled(name: str, command: Command, folder: Path) -> None:
    variants = {
        "bare": timed(command, ONE_THREAD),
        "samples": recording(folder, command, "samples"),
        "sampled": recording(folder, command, "samples,live", "--alloc-rate", "512K"),
    }
    rounds = interleave(variants, ROUNDS)
    show(f"{name}: `live` at 512K / unprofiled", rounds.ratio("sampled", "bare"), at_most=1.05)
    show(f"{name}: `live` at 512K / `samples` alone", rounds.ratio("sampled", "samples"))


PYTHON_PROGRAMS: dict[str, Command] = {
    "pandas": [HERE / "frames.py"],
    "SQLite": [HERE / "queries.py"],
    "ast": [ROOT / "bench/python/workloads.py", "ast", "3"],
}
OTHER_COMMANDS: dict[str, Command] = {
    "Ruby 4.0, RDoc": [DEPS / "ruby-4.0/bin/ruby", ROOT / "bench/ruby/document.rb"],
    "Lua 5.4, dkjson": ["lua5.4", DKJSON, "15"],
    "LuaJIT, dkjson": ["luajit", DKJSON, "40"],
}

with tempfile.TemporaryDirectory() as scratch:
    for title, arguments in PYTHON_PROGRAMS.items():
        measure_sampled(title, [PYTHON, *arguments], Path(scratch))
    for title, whole_command in OTHER_COMMANDS.items():
        measure_sampled(title, whole_command, Path(scratch))
