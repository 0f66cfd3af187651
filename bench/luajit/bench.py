"""What profiling LuaJIT costs, beside LuaJIT's own profiler, and what a type site costs."""

import tempfile
from pathlib import Path

from measure import BUILD, ROOT, ROUNDS, interleave, last_number, profiled, show, timed

LUAJIT = "/usr/bin/luajit"
LUACHECK = ROOT / "bench/workloads/luacheck.lua"
DKJSON = ROOT / "bench/workloads/dkjson.lua"
SITES = BUILD / "bench/luajit/bench_sites"

# Function names, every 4 ms: the 250 samples a second that vmscope takes.
OWN_PROFILER = "-jp=fi4,/dev/null"
ROOMIER = ["-Omaxmcode=65536", "-Omaxtrace=20000"]


def overhead(name: str, workload: list[str | Path], status: int, profile: Path) -> None:
    plain = [LUAJIT, *workload]
    rounds = interleave(
        {
            "plain": timed(plain, status=status),
            "default": timed(profiled(profile, plain), status=status),
            "jp": timed([LUAJIT, OWN_PROFILER, *workload], status=status),
        }
    )
    show(f"{name}: default recording", rounds.ratio("default", "plain"), at_most=1.05)
    show(f"{name}: luajit -jp", rounds.ratio("jp", "plain"))


def worked_example() -> None:
    variants = {"on": [], "off": ["-joff"], "roomier": ROOMIER}
    rounds = interleave(
        {name: timed([LUAJIT, *flags, LUACHECK], status=1) for name, flags in variants.items()},
        min(ROUNDS, 5),
    )
    show("luacheck: JIT on, against off", rounds.ratio("on", "off"))
    won_back = rounds.added_ratio("on", "roomier", "on", "off")
    show("luacheck: share of that loss won back by the view's advice", won_back, at_least=0.5)


def sites() -> None:
    rounds = interleave({case: last_number(SITES, case) for case in ("pair", "1", "8")})
    show("Observing a monomorphic site, ns", rounds.median(lambda r: r["1"]))
    show("The same, against an enter and exit", rounds.ratio("1", "pair"), at_most=1)
    show("Observing a megamorphic site, ns", rounds.median(lambda r: r["8"]))


with tempfile.TemporaryDirectory() as folder:
    overhead("luacheck", [LUACHECK], 1, Path(folder) / "profile.vms")
    overhead("dkjson", [DKJSON, "40"], 0, Path(folder) / "profile.vms")
worked_example()
sites()
