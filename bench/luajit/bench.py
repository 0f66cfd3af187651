"""What profiling LuaJIT costs, beside LuaJIT's own profiler, and what a type site costs."""

import tempfile
from pathlib import Path

from measure import BUILD, ROOT, ROUNDS, Variant, interleave, last_number, profiled, show, timed

LUAJIT = "/usr/bin/luajit"
LUACHECK = ROOT / "bench/workloads/luacheck.lua"
DKJSON = ROOT / "bench/workloads/dkjson.lua"
DEEP_ALLOCATIONS = ROOT / "bench/luajit/deep_allocations.lua"
SITES = BUILD / "bench/luajit/bench_sites"

# Function names. It asks for 1,000 samples a second, and gets the kernel's tick rate.
OWN_PROFILER = "-jp=fi1,/dev/null"
ROOMIER = ["-Omaxmcode=65536", "-Omaxtrace=20000"]


def overhead(name: str, workload: list[str | Path], status: int, profile: Path) -> None:
    plain = [LUAJIT, *workload]
    rounds = interleave(
        {
            "plain": timed(plain, status=status),
            "default": timed(profiled(profile, plain), status=status),
            "samples": timed(profiled(profile, plain, "--record", "samples"), status=status),
            "jp": timed([LUAJIT, OWN_PROFILER, *workload], status=status),
        },
        2 * ROUNDS,
    )
    show(f"{name}: default recording", rounds.ratio("default", "plain"), at_most=1.03)
    show(f"{name}: samples alone", rounds.ratio("samples", "plain"))
    show(f"{name}: luajit -jp", rounds.ratio("jp", "plain"))


def allocation_depth(profile: Path) -> None:
    def at_depth(depth: int) -> Variant:
        command = [LUAJIT, "-joff", DEEP_ALLOCATIONS, str(depth)]
        return last_number(*profiled(profile, command, "--record", "alloc"))

    rounds = interleave({str(depth): at_depth(depth) for depth in (300, 10000)}, min(ROUNDS, 7))
    show("An allocation 10,000 frames deep, against 300", rounds.ratio("10000", "300"), at_most=1.5)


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
    allocation_depth(Path(folder) / "profile.vms")
worked_example()
sites()
