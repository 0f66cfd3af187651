"""What the default recording costs in Redis and HAProxy, under `run` and when attached."""

import contextlib
import functools
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lua_servers import Server, serve_haproxy, serve_redis
from measure import ROOT, Rounds, interleave, show

sys.path.append(str(ROOT / "tests/e2e"))
from attaching import attached
from lua_hosts import under_run

REQUESTS = 1000


def seconds_to_serve(
    serve: Callable[[Path, Sequence[str]], contextlib.AbstractContextManager[Server]], way: str
) -> float:
    with contextlib.ExitStack() as stack:
        pid, request = stack.enter_context(serve(scratch, under_run() if way == "run" else ()))
        if way == "attach":
            stack.enter_context(attached(scratch, pid))
        start = time.perf_counter()
        for _ in range(REQUESTS):
            request()
        return time.perf_counter() - start


def show_cost(name: str, rounds: Rounds, way: str) -> None:
    ratio = rounds.median(lambda r: r[way] / r["plain"])
    show(f"{name}, {way}: time against plain", ratio, at_most=1.03 if way == "attach" else None)


with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    for name, serve in ("Redis", serve_redis), ("HAProxy", serve_haproxy):
        ways = ("plain", "run", "attach")
        rounds = interleave({way: functools.partial(seconds_to_serve, serve, way) for way in ways})
        for way in ways[1:]:
            show_cost(name, rounds, way)
