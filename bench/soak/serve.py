"""Serves made-up requests for as many seconds as its argument says."""

import contextlib
import itertools
import json
import sys
import threading
import time
from collections.abc import Iterator

sessions: dict[int, object] = {}
lock = threading.Lock()


def handle(number: int) -> Iterator[None]:
    request = json.loads(json.dumps({"id": number, "tags": ["a", "b", str(number)]}))
    yield
    render = eval("lambda number: number % 7")
    with lock:
        sessions[number % 1000] = request
    with contextlib.suppress(ValueError):
        render(number + int("not a number"))


def serve(first: int) -> None:
    for number in range(first, first + 1000):
        worker = handle(number)
        next(worker)
        if number % 10:  # The others are abandoned.
            next(worker, None)


stop = time.monotonic() + float(sys.argv[1])
for first in itertools.takewhile(lambda _: time.monotonic() < stop, itertools.count(0, 2000)):
    threads = [threading.Thread(target=serve, args=(start,)) for start in (first, first + 1000)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
