"""Python with idle threads, deep stacks, suspended tasks, and `calls` on each version."""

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


def calls(version: str, workload: str, scratch: Path) -> None:
    python = PYTHONS[version]
    program: list[str | Path] = [WORKLOADS, workload, "1"]
    hook = {"PYTHONPATH": str(BUILD / "bench/python" / version)}
    variants = {
        "calls": timed(profiled(scratch / "out.vms", [python, *program], "--record", "calls")),
        "cProfile": timed([python, "-m", "cProfile", "-o", scratch / "out.prof", *program]),
        "an empty C hook": timed([python, *program, "empty_hook"], hook),
    }
    rounds = interleave(variants | {"plain": timed([python, *program])}, FEWER_ROUNDS)
    for name in variants:
        show(f"Python {version}, {workload}: {name} / unprofiled", rounds.ratio(name, "plain"))


def idle_threads(workload: str, scratch: Path) -> None:
    output = scratch / "out.vms"
    command: list[str | Path] = [PYTHONS["3.13"], WORKLOADS, workload, "4", "idle_threads"]
    rounds = interleave({"plain": timed(command), "default": timed(profiled(output, command))})
    what = f"Python 3.13, {workload}, 200 idle threads: default / unprofiled"
    show(what, rounds.ratio("default", "plain"), 1.05)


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
        for kind in ("fastapi", "streams"):
            suspended_tasks(kind, scratch)
        for version in ("3.11", "3.13"):
            deep_allocations(version, scratch)
        for workload in ("ast", "pydoc"):
            idle_threads(workload, scratch)
            # bench/cost measures 3.13.
            for version in ("3.11", "3.12", "3.14", "3.15"):
                calls(version, workload, scratch)


if __name__ == "__main__":
    main()
