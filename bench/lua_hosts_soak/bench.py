"""Attaches to Redis, HAProxy and `lua` while they are busy, VMSCOPE_SOAK_CYCLES (500) times, and
then kills the command at a random moment a fifth as often."""

import contextlib
import os
import random
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from lua_servers import serve_haproxy, serve_lua, serve_redis
from measure import ROOT, show

sys.path.append(str(ROOT / "tests/e2e"))
from attaching import Load, attach_and_kill, attached, status_of, wait_until_left_alone

CYCLES = int(os.environ.get("VMSCOPE_SOAK_CYCLES", "500"))
RECORDS = ("samples", "samples", "samples", "calls", "samples,live")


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


with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    for name, starting, clients in [
        ("Redis", serve_redis(scratch), 2),
        ("HAProxy", serve_haproxy(scratch), 3),
        ("Lua 5.5", serve_lua("5.5"), 1),
    ]:
        with starting as (pid, request), busy(request, clients) as load:
            # The first cycles load the adapter, and fill the caches of stacks and of malloc.
            before = cycle(pid, load, CYCLES // 5, 0)
            after = cycle(pid, load, CYCLES, CYCLES // 5)
        failures = load.failures
        show(f"{name}: failed requests {' '.join(failures)}".rstrip(), len(failures), at_most=0)
        for what in ("threads", "descriptors"):
            show(f"{name}: growth in {what}", after[what] - before[what], at_most=0)
        growth = (after["resident kB"] - before["resident kB"]) / CYCLES
        show(f"{name}: growth in resident kB, for each cycle", growth, at_most=1)
