"""What recording costs in Redis and HAProxy, and what attaching to Lua many times leaves behind.

Arguments choose among the parts: cost, soak. The soak attaches VMSCOPE_SOAK_CYCLES (500) times to
each busy server, and then kills the command at a random moment a fifth as often.
"""

import contextlib
import functools
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from measure import ROOT, Rounds, interleave, show

sys.path.append(str(ROOT / "tests/e2e"))
from attaching import (
    Load,
    attach_and_kill,
    attached,
    running,
    status_of,
    wait_until_left_alone,
)
from harness import LUAS
from lua_hosts import ACTION, LIBRARY, SCRIPT, haproxy, redis, under_run

CYCLES = int(os.environ.get("VMSCOPE_SOAK_CYCLES", "500"))
RECORDS = ("samples", "samples", "samples", "calls", "samples,live")
REQUESTS = 1000
STEPS = 20000

LUA_SERVER = """
local function numbers(n)
    return coroutine.wrap(function() for i = 1, n do coroutine.yield(i) end end)
end
print("ready") io.flush()
for line in io.lines() do
    local parts = {}
    for i in numbers(500) do parts[i] = line .. i end
    print(#table.concat(parts)) io.flush()
end
"""

# A process id, and a function that makes one request and gives the reply.
Server = tuple[int, Callable[[], object]]


@contextlib.contextmanager
def serve_redis(before: Sequence[str] = ()) -> Iterator[Server]:
    with redis(scratch, before) as host:
        host.ask("function", "load", LIBRARY)
        yield (
            host.process.pid,
            lambda: (host.ask("eval", SCRIPT, 0, STEPS), host.ask("fcall", "price", 0, STEPS)),
        )


@contextlib.contextmanager
def serve_haproxy(before: Sequence[str] = ()) -> Iterator[Server]:
    with haproxy(scratch, ACTION.replace("600000", str(STEPS)), before) as host:
        yield host.process.pid, lambda: host.get("/")


@contextlib.contextmanager
def serve_lua(version: str) -> Iterator[Server]:
    with running(LUAS[version], "-e", LUA_SERVER) as program:
        yield program.pid, lambda: program.ask("request")


def seconds_to_serve(
    serve: Callable[[Sequence[str]], contextlib.AbstractContextManager[Server]], way: str
) -> float:
    with contextlib.ExitStack() as stack:
        pid, request = stack.enter_context(serve(under_run() if way == "run" else ()))
        if way == "attach":
            stack.enter_context(attached(scratch, pid))
        start = time.perf_counter()
        for _ in range(REQUESTS):
            request()
        return time.perf_counter() - start


def show_cost(name: str, rounds: Rounds, way: str) -> None:
    ratio = rounds.median(lambda r: r[way] / r["plain"])
    show(f"{name}, {way}: time against plain", ratio, at_most=1.03 if way == "attach" else None)


def cost() -> None:
    for name, serve in ("Redis", serve_redis), ("HAProxy", serve_haproxy):
        ways = ("plain", "run", "attach")
        rounds = interleave({way: functools.partial(seconds_to_serve, serve, way) for way in ways})
        for way in ways[1:]:
            show_cost(name, rounds, way)


@contextlib.contextmanager
def busy(request: Callable[[], object], clients: int) -> Iterator[Load]:
    load, done, expected = Load(), threading.Event(), request()

    def keep_asking() -> None:
        while not done.is_set() and not load.failures:
            try:
                if (reply := request()) != expected:
                    load.failures.append(repr(reply))
                load.replies += 1
            except (OSError, IndexError) as error:
                load.failures.append(repr(error))

    threads = [threading.Thread(target=keep_asking) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield load
    finally:
        done.set()
        for thread in threads:
            thread.join()


def cycle(pid: int, load: Load, count: int, kills: int) -> dict[str, int]:
    """Gives what the process holds afterwards."""
    for index in range(count):
        with attached(scratch, pid, "--record", RECORDS[index % len(RECORDS)]):
            load.await_replies(5)
    for index in range(kills):
        options = ["--record", RECORDS[index % len(RECORDS)]]
        attach_and_kill(scratch, pid, 10 ** random.uniform(-3, -1), options)
        load.await_replies(3)
    wait_until_left_alone(pid)
    load.await_replies(10)
    descriptors = Path(f"/proc/{pid}/fd").iterdir()
    return {
        "threads": int(status_of(pid, "Threads")),
        "descriptors": sum(not is_connection(descriptor) for descriptor in descriptors),
        "resident kB": int(status_of(pid, "RssAnon").split()[0]),
    }


def is_connection(descriptor: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return os.readlink(descriptor).startswith("socket:")
    return True


def soak() -> None:
    """The first cycles load the adapter, and fill the caches of stacks and of malloc."""
    for name, starting, clients in [
        ("Redis", serve_redis(), 2),
        ("HAProxy", serve_haproxy(), 3),
        ("Lua 5.5", serve_lua("5.5"), 1),
    ]:
        with starting as (pid, request), busy(request, clients) as load:
            before = cycle(pid, load, CYCLES // 5, 0)
            after = cycle(pid, load, CYCLES, CYCLES // 5)
        failures = load.failures
        show(f"{name}: failed requests {' '.join(failures)}".rstrip(), len(failures), at_most=0)
        for what in ("threads", "descriptors"):
            show(f"{name}: growth in {what}", after[what] - before[what], at_most=0)
        growth = (after["resident kB"] - before["resident kB"]) / CYCLES
        show(f"{name}: growth in resident kB, for each cycle", growth, at_most=1)


with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    for part in cost, soak:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
