"""What profiling LuaJIT costs in nginx and in deep stacks, and what a type site costs.

Arguments choose among the parts: nginx, depth, example, sites.
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import (
    BUILD,
    ROOT,
    ROUNDS,
    Variant,
    interleave,
    last_number,
    profiled,
    requests_a_second,
    show,
    timed,
)

sys.path.append(str(ROOT / "tests/e2e"))
from nginx_server import serve  # noqa: E402

LUAJIT = "/usr/bin/luajit"
LUACHECK = ROOT / "bench/workloads/luacheck.lua"
DEEP_ALLOCATIONS = ROOT / "bench/luajit/deep_allocations.lua"
SITES = BUILD / "bench/luajit/bench_sites"

ROOMIER = ["-Omaxmcode=65536", "-Omaxtrace=20000"]


def throughput(handler: str, options: str | None) -> float:
    locations = "".join(
        f"location /{name} {{ content_by_lua_block {{ app.{name}() }} }}\n"
        for name in ("suspend", "empty", "upstream", "gateway")
    )
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "bench/luajit/app.lua", folder)
        with serve(Path(folder), locations, options) as server:
            server.get("/suspend")
            return requests_a_second(server.port, f"/{handler}")


def nginx() -> None:
    for handler in ("gateway", "empty"):
        plain, default = partial(throughput, handler, None), partial(throughput, handler, "")
        show(
            f"nginx, {handler} handler, 10,000 suspended tasks: throughput, default / unprofiled",
            interleave({"plain": plain, "default": default}, min(ROUNDS, 11)).ratio(
                "default", "plain"
            ),
            at_least=0.95,
        )


def allocation_depth(profile: Path) -> None:
    def at_depth(depth: int) -> Variant:
        command: list[str | Path] = [LUAJIT, "-joff", DEEP_ALLOCATIONS, str(depth)]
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


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile.vms"
        parts = {
            "nginx": nginx,
            "depth": lambda: allocation_depth(profile),
            "example": worked_example,
            "sites": sites,
        }
        for part in sys.argv[1:] or parts:
            parts[part]()


main()
