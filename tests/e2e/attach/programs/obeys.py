"""Evaluates each line of its input, and prints the result."""

import os
import subprocess
import sys

leaked = []


class Session:
    pass


def counted():
    pass


def count(calls):
    for _ in range(calls):
        counted()


def leak(objects):
    leaked.extend([Session() for _ in range(objects)])


def fork():
    """The child calls `counted` 7 times for each byte that `tell` sends it."""
    global to_child, from_child
    (orders, to_child), (from_child, answers) = os.pipe(), os.pipe()
    if child := os.fork():
        return child
    while os.read(orders, 1):
        count(7)
        os.write(answers, b".")
    os._exit(0)


def tell():
    os.write(to_child, b".")
    os.read(from_child, 1)


def spawn():
    global spawned
    spawned = subprocess.Popen([sys.executable, __file__], stdin=-1, stdout=-1)
    spawned.stdout.readline()
    return spawned.pid


print("ready", flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
