"""What recording memory costs on Lua 5.4, and how true its shares are. bench/cost has the rest.

Arguments choose among the parts: luacheck, dkjson, versions, server, truth, depth, live.
"""

import http.client
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measure import (
    DEPS,
    ROOT,
    Median,
    interleave,
    last_number,
    profiled,
    query,
    requests_a_second,
    show,
    timed,
)

LUA = "/usr/bin/lua5.4"
LUAJIT = "/usr/bin/luajit"
HERE = Path(__file__).parent
WORKLOADS = ROOT / "bench/workloads"
TRUTH_RUNS = 7

RECORDINGS = {
    "default": [],
    "calls": ["--record", "calls"],
    "alloc": ["--record", "calls,alloc"],
    "live": ["--record", "calls,live"],
    "gc": ["--record", "samples,gc"],
    "samples and alloc": ["--record", "alloc"],
    "production": ["--record", "live", "--alloc-rate", "512K"],
}


def overhead(folder: Path, name: str, arguments: Sequence[str], status: int) -> None:
    program: list[str | Path] = [WORKLOADS / f"{name}.lua", *arguments]
    modules = {"LUA_PATH": f"{HERE}/?.lua;;"}
    rounds = interleave(
        {"plain": timed([LUA, *program], status=status)}
        | {
            key: timed(profiled(folder / f"{key}.vms", [LUA, *program], *options), status=status)
            for key, options in RECORDINGS.items()
        }
    )
    in_lua = timed([LUA, "-lhook_profiler", *program], modules, status=status)
    plain_seconds = rounds.median(lambda r: r["plain"])

    show(f"{name}: profiler written in Lua / unprofiled", in_lua() / plain_seconds)
    show(f"{name}: samples and gc / unprofiled", rounds.ratio("gc", "plain"))
    show(f"{name}: samples and alloc / unprofiled", rounds.ratio("samples and alloc", "plain"))
    for what, top, bottom, goal in [
        ("calls and alloc / calls", "alloc", "calls", 1.15),
        ("calls, alloc and live / calls", "live", "calls", 1.4),
        ("samples, sampled alloc and live / unprofiled", "production", "plain", 1.10),
    ]:
        show(f"{name}: {what}", rounds.ratio(top, bottom), at_most=goal)
    megabytes = (folder / "default.vms").stat().st_size / 1e6
    show(f"{name}: default profile, MB", megabytes, at_most=5)


def other_versions(folder: Path) -> None:
    interpreters: dict[str, str | Path] = {
        "5.1": "/usr/bin/lua5.1",
        "5.3": "/usr/bin/lua5.3",
        "5.5": DEPS / "lua-5.5/bin/lua",
    }
    modules = {"LUA_PATH": "/usr/share/lua/5.1/?.lua;;"}
    for version, interpreter in interpreters.items():
        plain: list[str | Path] = [interpreter, WORKLOADS / "dkjson.lua", "10"]
        default = profiled(folder / "default.vms", plain)
        rounds = interleave({"plain": timed(plain, modules), "default": timed(default, modules)})
        ratio = rounds.ratio("default", "plain")
        show(f"dkjson on Lua {version}: default (samples) / unprofiled", ratio, at_most=1.02)


def throughput(output: Path | None) -> float:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command: list[str | Path] = [LUA, HERE / "server.lua", str(descriptor)]
        with subprocess.Popen(
            profiled(output, command) if output else command, pass_fds=[descriptor]
        ) as server:
            try:
                first = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
                first.request("GET", "/")
                first.getresponse().read()
                return requests_a_second(port)
            finally:
                server.terminate()


def suspended_tasks(folder: Path) -> None:
    rounds = interleave(
        {"plain": lambda: throughput(None), "default": lambda: throughput(folder / "server.vms")}
    )
    what = "luv, 10,000 suspended tasks: throughput, default / unprofiled"
    show(what, rounds.ratio("default", "plain"), at_least=0.95)


def first_number(command: Sequence[str | Path]) -> float:
    return float(subprocess.check_output(command, text=True).split()[0])


def shares_of(times: dict[str, float]) -> dict[str, float]:
    return {name: time / sum(times.values()) for name, time in times.items()}


def own_shares(command: Sequence[str | Path]) -> dict[str, float]:
    lines = subprocess.check_output(command, text=True).splitlines()
    return shares_of({name: float(time) for name, time in map(str.split, lines)})


def truth(folder: Path) -> None:
    output = folder / "truth.vms"

    def error(interpreter: str, options: Sequence[str]) -> float:
        command: list[str | Path] = [interpreter, HERE / "mixed.lua", "1"]
        unprofiled = own_shares(command)
        own_shares(profiled(output, command, *options))
        cpu = dict(query(output, "select function, total_cpu_ns from functions"))
        reported = shares_of({name: float(cpu[name]) for name in unprofiled})
        return 100 * max(abs(reported[name] - unprofiled[name]) for name in unprofiled)

    for interpreter, name, goal in [(LUA, "default", 2), (LUA, "calls", 5), (LUAJIT, "default", 2)]:
        errors = Median.of([error(interpreter, RECORDINGS[name]) for _ in range(TRUTH_RUNS)])
        what = f"mixed work on {Path(interpreter).name}, {name}: worst share's error in points"
        show(what, errors, at_most=goal)


def depth(folder: Path) -> None:
    for features in ("live", "calls,live"):
        runs = {
            frames: profiled(
                folder / "depth.vms", [LUA, HERE / "deep.lua", frames], "--record", features
            )
            for frames in ("10", "20000")
        }
        rounds = interleave({key: last_number(*run) for key, run in runs.items()}, rounds=7)
        ratio = rounds.ratio("20000", "10")
        show(f"{features}: an allocation 20,000 frames deep / 10 deep", ratio, at_most=1.5)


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
            "versions": lambda: other_versions(folder),
            "server": lambda: suspended_tasks(folder),
            "truth": lambda: truth(folder),
            "depth": lambda: depth(folder),
            "live": lambda: live(folder),
        }
        for part in sys.argv[1:] or parts:
            parts[part]()


main()
