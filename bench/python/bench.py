"""The Python adapter against the unprofiled run, cProfile, memray and an empty hook."""

import http.client
import socket
import subprocess
import tempfile
from pathlib import Path

from measure import (
    BUILD,
    DEPS,
    ROUNDS,
    Variant,
    interleave,
    last_number,
    profiled,
    query,
    show,
    timed,
)

WORKLOADS = Path(__file__).with_name("workloads.py")
DEEP_STACK = Path(__file__).with_name("deep_stack.py")
ASYNC_SERVER = Path(__file__).with_name("async_server.py")
PYTHONS = {"3.11": Path("/usr/bin/python3")} | {
    version: DEPS / f"python-{version}/bin/python" for version in ("3.12", "3.13", "3.14", "3.15")
}
FEWER_ROUNDS = max(1, ROUNDS // 3)
MEMRAY = """
import memray, runpy, sys
output = memray.FileDestination(sys.argv.pop(1), overwrite=True, compress_on_exit=False)
with memray.Tracker(destination=output, trace_python_allocators=True):
    runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def variants(version: str, workload: str, scratch: Path) -> dict[str, Variant]:
    python = PYTHONS[version]
    program: list[str | Path] = [WORKLOADS, workload, "1"]

    def recording(features: str) -> Variant:
        return timed(profiled(scratch / "out.vms", [python, *program], "--record", features))

    chosen = {
        "plain": timed([python, *program]),
        "calls": recording("calls"),
        "cProfile": timed([python, "-m", "cProfile", "-o", scratch / "out.prof", *program]),
        "an empty C hook": timed(
            [python, *program, "empty_hook"], {"PYTHONPATH": str(BUILD / "bench/python" / version)}
        ),
    }
    if version == "3.13":
        chosen |= {
            "calls,live": recording("calls,live"),
            "memray": timed([python, "-c", MEMRAY, scratch / "out.bin", *program]),
            "importing memray": timed([python, *program, "memray"]),
        }
    return chosen


def compare(version: str, workload: str, scratch: Path) -> None:
    has_goals = version == "3.13"
    runs = variants(version, workload, scratch)
    rounds = interleave(runs, ROUNDS if has_goals else FEWER_ROUNDS)
    title = f"Python {version}, {workload}"
    for name in runs:
        if name not in ("plain", "importing memray"):
            show(f"{title}: {name} / unprofiled", rounds.ratio(name, "plain"))
    show(
        f"{title}: time added by calls / by cProfile",
        rounds.added_ratio("calls", "plain", "cProfile", "plain"),
        0.5 if has_goals else None,
    )
    if has_goals:
        show(
            f"{title}: time added by alloc and live / by memray",
            rounds.added_ratio("calls,live", "calls", "memray", "importing memray"),
            0.25,
        )


def default_cost(version: str, workload: str, scratch: Path) -> None:
    """A longer run, since a cost this small would otherwise be all start-up."""
    output = scratch / "out.vms"
    title = f"Python {version}, {workload}"
    for suffix, imports, goal in (("", [], 1.03), (", 200 idle threads", ["idle_threads"], 1.05)):
        command: list[str | Path] = [PYTHONS[version], WORKLOADS, workload, "4", *imports]
        rounds = interleave({"plain": timed(command), "default": timed(profiled(output, command))})
        show(f"{title}{suffix}: default / unprofiled", rounds.ratio("default", "plain"), goal)
        if not imports:
            [[rate]] = query(output, "select sum(samples) * 1e9 / sum(self_cpu_ns) from functions")
            show(f"{title}: samples a CPU second", float(rate))


def start_up(scratch: Path) -> None:
    command: list[str | Path] = [PYTHONS["3.13"], "-c", "pass"]
    recorded = profiled(scratch / "out.vms", command)
    rounds = interleave({"plain": timed(command), "default": timed(recorded)})
    added = rounds.median(lambda r: 1000 * (r["default"] - r["plain"]))
    show("Python 3.13: ms added to an empty program by the default", added)


def deep_allocations(version: str, scratch: Path) -> None:
    def at_depth(depth: int) -> Variant:
        command: list[str | Path] = [PYTHONS[version], DEEP_STACK, str(depth)]
        return last_number(*profiled(scratch / "out.vms", command, "--record", "samples,live"))

    rounds = interleave({"shallow": at_depth(2_000), "deep": at_depth(20_000)}, FEWER_ROUNDS)
    title = f"Python {version}, samples,live"
    show(f"{title}: ns a frame, 20,000 deep", rounds.median(lambda r: r["deep"]))
    show(f"{title}: cost of a frame 20,000 deep / 2,000 deep", rounds.ratio("deep", "shallow"), 1.5)


def throughput(kind: str, output: Path | None) -> float:
    """Requests a second, over two seconds of wrk."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        port, descriptor = listener.getsockname()[1], listener.fileno()
        python = DEPS / "python-servers/bin/python"
        command: list[str | Path] = [python, ASYNC_SERVER, kind, str(descriptor)]
        with subprocess.Popen(
            profiled(output, command) if output else command, pass_fds=[descriptor]
        ) as server:
            try:
                first = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
                first.request("GET", "/")
                first.getresponse().read()
                load = ["wrk", "-t1", "-c16", "-d2s", f"http://127.0.0.1:{port}/"]
                report = subprocess.check_output(load, text=True)
            finally:
                server.terminate()
    return float(report.partition("Requests/sec:")[2].split()[0])


def suspended_tasks(kind: str, scratch: Path) -> None:
    rounds = interleave(
        {
            "plain": lambda: throughput(kind, None),
            "default": lambda: throughput(kind, scratch / "out.vms"),
        }
    )
    show(
        f"Python 3.13, {kind}, 10,000 suspended tasks: throughput, default / unprofiled",
        rounds.ratio("default", "plain"),
        at_least=0.95,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        start_up(scratch)
        for kind in ("fastapi", "streams"):
            suspended_tasks(kind, scratch)
        for version in ("3.11", "3.13"):
            deep_allocations(version, scratch)
        for workload in ("ast", "pydoc"):
            default_cost("3.13", workload, scratch)
            for version in ("3.13", "3.11", "3.12", "3.14", "3.15"):
                compare(version, workload, scratch)


if __name__ == "__main__":
    main()
