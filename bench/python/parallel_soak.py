"""Starts and stops recordings in every mode while many threads work. It must end quietly.

For a free-threaded Python, with lib/vmscope/python and tests/e2e/python/programs on PYTHONPATH:
    parallel_soak.py SECONDS [THREADS]
"""

import ctypes
import importlib
import itertools
import os
import random
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator

vmscope = importlib.import_module("vmscope")
parallel_work = importlib.import_module("parallel_work")

MODES = ["calls", "alloc", "live", "gc", "locks", "types", "jit", "native", "trace"]
done = threading.Event()


def rounds() -> Iterator[int]:
    return itertools.takewhile(lambda _: not done.is_set(), itertools.count())


def from_a_native_thread() -> None:
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    routine = ctypes.CFUNCTYPE(None)(parallel_work.post)
    libc.pthread_create(ctypes.byref(thread), None, routine, None)
    libc.pthread_join(thread, None)


def fork() -> None:
    child = os.fork()
    if not child:
        parallel_work.job()
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        os.abort()


def disturb() -> None:
    actions: list[Callable[[], object]] = [from_a_native_thread, fork]
    actions.append(vars(sys)["_clear_internal_caches"])
    for _ in rounds():
        random.choice(actions)()
        time.sleep(0.2)


def record_once() -> None:
    chosen = ["samples", *random.sample(MODES, random.randint(0, 5))]
    is_live = "live" in chosen
    rate = {"alloc_rate": "4K"} if is_live and random.random() < 0.3 else {}
    vmscope.start(os.devnull, record=chosen, holders=is_live and random.random() < 0.3, **rate)
    time.sleep(random.random() / 20)
    vmscope.results()
    vmscope.stop()


def main() -> None:
    warnings.simplefilter("ignore", DeprecationWarning)
    threads = parallel_work.start(int(sys.argv[2]) if sys.argv[2:] else 16, rounds)
    threads.append(threading.Thread(target=disturb))
    threads[-1].start()
    end, count = time.monotonic() + float(sys.argv[1]), 0
    try:
        while time.monotonic() < end:
            record_once()
            count += 1
    finally:
        done.set()
    for thread in threads:
        thread.join()
    print(f"{count} recordings")


if __name__ == "__main__":
    main()
