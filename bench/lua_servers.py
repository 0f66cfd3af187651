"""Servers that run Lua, for the benchmarks that profile them."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from measure import ROOT

sys.path.append(str(ROOT / "tests/e2e"))
from attaching import running
from harness import LUAS
from lua_hosts import ACTION, LIBRARY, SCRIPT, haproxy, redis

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
def serve_redis(folder: Path, before: Sequence[str] = ()) -> Iterator[Server]:
    with redis(folder, before) as host:
        host.ask("function", "load", LIBRARY)
        yield (
            host.process.pid,
            lambda: (host.ask("eval", SCRIPT, 0, STEPS), host.ask("fcall", "price", 0, STEPS)),
        )


@contextlib.contextmanager
def serve_haproxy(folder: Path, before: Sequence[str] = ()) -> Iterator[Server]:
    with haproxy(folder, ACTION.replace("600000", str(STEPS)), before) as host:
        yield host.process.pid, lambda: host.get("/")


@contextlib.contextmanager
def serve_lua(version: str) -> Iterator[Server]:
    with running(LUAS[version], "-e", LUA_SERVER) as program:
        turn = threading.Lock()

        def ask() -> str:
            with turn:
                return program.ask("request")

        yield program.pid, ask
