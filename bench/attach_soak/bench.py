"""Attaches to busy, threaded servers VMSCOPE_SOAK_CYCLES (500) times, and then kills the command at
a random moment a fifth as often. Arguments pick the servers by the start of their names."""

import contextlib
import os
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import lua_servers
from measure import ROOT, show

sys.path.append(str(ROOT / "tests/e2e"))
from attaching import (
    PROGRAMS,
    attach_and_kill,
    attached,
    get,
    running,
    status_of,
    under_load,
    wait_until_left_alone,
)
from harness import PYTHONS, RUBIES
from lua_hosts import haproxy
from nginx_server import serve

CYCLES = int(os.environ.get("VMSCOPE_SOAK_CYCLES", "500"))
RECORDS = ("samples", "samples", "samples", "calls", "samples,live")
LUA_SUM = "local function sum() local n = 0 for i = 1, 20000 do n = n + i end return n end "


@dataclass
class Server:
    pid: int
    worker: int  # The process that serves.
    ask: Callable[[], object]
    count_short_waits: Callable[[], int] | None = None


@contextlib.contextmanager
def script(*command: str | Path) -> Iterator[Server]:
    with running(*command) as server:
        yield Server(
            server.pid, server.pid, lambda: get(int(server.greeting)), lambda: int(server.ask(""))
        )


@contextlib.contextmanager
def in_haproxy() -> Iterator[Server]:
    action = (
        'core.register_action("tag", {"http-req"}, function(t) t:set_var("txn.tag", sum()) end)'
    )
    with haproxy(scratch, LUA_SUM + action, load="lua-load-per-thread") as host:
        yield Server(host.process.pid, host.process.pid, lambda: host.get("/"))


@contextlib.contextmanager
def in_nginx() -> Iterator[Server]:
    (scratch / "app.lua").write_text(LUA_SUM + "return sum")
    with serve(scratch, "location / { content_by_lua_block { ngx.print(app()) } }", None) as host:
        master = host.process.pid
        get(host.port)
        worker = int(Path(f"/proc/{master}/task/{master}/children").read_text())
        yield Server(master, worker, lambda: get(host.port))


@contextlib.contextmanager
def in_one_process(
    starting: contextlib.AbstractContextManager[lua_servers.Server],
) -> Iterator[Server]:
    with starting as (pid, ask):
        yield Server(pid, pid, ask)


def options_of(index: int) -> list[str]:
    return ["--force", "--record", RECORDS[index % len(RECORDS)]]


def holdings(pid: int) -> dict[str, int]:
    wait_until_left_alone(pid)
    return {
        "threads": int(status_of(pid, "Threads")),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "resident kB": int(status_of(pid, "RssAnon").split()[0]),
    }


def cycle(server: Server, count: int, kills: int) -> list[str]:
    with under_load(server.ask, server.ask()) as load:
        for index in range(count):
            with attached(scratch, server.pid, *options_of(index)):
                load.await_replies(3)
        for index in range(kills):
            # As many kills fall in the first 10 ms, where the injection is, as after them.
            delay = 10 ** random.uniform(-3, -1)
            attach_and_kill(scratch, server.pid, delay, options_of(index))
            load.await_replies(3)
    return load.failures


def soak(name: str, server: Server) -> None:
    """The first cycles load the adapter, and fill the caches of stacks and of malloc."""
    failures = cycle(server, CYCLES // 5, 0)
    before = holdings(server.worker)
    failures += cycle(server, CYCLES, CYCLES // 5)
    after = holdings(server.worker)
    show(f"{name}: failed requests {' '.join(failures)}".rstrip(), len(failures), at_most=0)
    if server.count_short_waits:
        show(f"{name}: waits cut short", server.count_short_waits(), at_most=0)
    for what in ("threads", "descriptors"):
        show(f"{name}: growth in {what}", after[what] - before[what], at_most=0)
    growth = (after["resident kB"] - before["resident kB"]) / CYCLES
    show(f"{name}: growth in resident kB, for each cycle", growth, at_most=1)


with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    servers = {
        "Python 3.11": script(PYTHONS["3.11"], PROGRAMS / "server.py"),
        "Python 3.15": script(PYTHONS["3.15"], PROGRAMS / "server.py"),
        "Ruby 3.1": script(RUBIES["3.1"], PROGRAMS / "server.rb"),
        "Ruby 4.0, YJIT": script(RUBIES["4.0"], "--yjit", PROGRAMS / "server.rb"),
        "Lua 5.1, Redis": in_one_process(lua_servers.serve_redis(scratch)),
        "Lua 5.5": in_one_process(lua_servers.serve_lua("5.5")),
        "Lua 5.3, HAProxy": in_haproxy(),
        "LuaJIT, nginx": in_nginx(),
    }
    for title, starting in servers.items():
        if title.startswith(tuple(sys.argv[1:] or [""])):
            with starting as started:
                soak(title, started)
