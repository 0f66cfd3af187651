"""Helpers for the programs that the tests profile."""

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


def resident_kb():
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * 4
