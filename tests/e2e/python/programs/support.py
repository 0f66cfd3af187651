"""Helpers for the programs that the tests profile."""

import os
import time


def tell(**facts):
    """Prints numbers, lists and plain strings as JSON, without the cost of importing json."""
    text = repr(facts).replace("'", '"')
    print(text.replace("True", "true").replace("False", "false").replace("None", "null"))


def spin(seconds):
    """Uses this much CPU time, nearly all in its own frame. Returns the wall time in ns."""
    start, end = time.monotonic_ns(), time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass
    return time.monotonic_ns() - start


def timed(function, *arguments):
    start = time.monotonic_ns()
    function(*arguments)
    return time.monotonic_ns() - start


def keep_sampler_apart():
    """On the program's own core the sampler stops it, and so never sees a stack that changes."""
    cores = sorted(os.sched_getaffinity(0))
    for thread in map(int, os.listdir("/proc/self/task")):
        os.sched_setaffinity(thread, {cores[0 if thread == os.getpid() else -1]})


def resident_kb():
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * 4
