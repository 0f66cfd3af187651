"""Spends its time equally in a function and a generator: short_calls.py STATEMENTS.

Each runs that many statements at a time, with no loop or call. Prints the nanoseconds that one turn
takes, and the share of a turn that is left when both are empty.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

SOURCE = """
def {name}_function(x):
    {work}pass
def {name}_generator(x):
    while True:
        {work}yield
def {name}_caller(turns):
    running = {name}_generator(1)
    for _ in range(turns): {name}_function(1), next(running)
"""


def caller(name: str, statements: int) -> Callable[[int], None]:
    space: dict[str, Any] = {}
    exec(SOURCE.format(name=name, work="x = x * 3 % 101; " * statements), space)
    made: Callable[[int], None] = space[f"{name}_caller"]
    return made


def nanoseconds(function: Callable[[int], None], turns: int) -> float:
    start = time.thread_time_ns()
    function(turns)
    return (time.thread_time_ns() - start) / turns


def main() -> None:
    # The worst case: on the program's own core, the sampler would stop it while it reads.
    cores = sorted(os.sched_getaffinity(0))
    for thread in map(int, os.listdir("/proc/self/task")):
        os.sched_setaffinity(thread, {cores[0 if thread == os.getpid() else -1]})
    statements = int(sys.argv[1])
    turns = 20_000_000 // (statements + 2)
    empty = nanoseconds(caller("empty", 0), turns)
    whole = nanoseconds(caller("working", statements), turns)
    print(whole, empty / whole)


main()
