"""Takes turns between six kinds of work, and prints the CPU time of each.

mixed_work.py ROUNDS LENGTH_OF_A_TURN
"""

import fractions
import re
import sys
import time
import zlib

from support import tell

TEXT = " ".join(f"user{n}@host{n % 97}.example paid {n * 37 % 1000}.50" for n in range(4000))
BYTES = TEXT.encode()
PAYMENT = re.compile(r"(\w+)@(\w+)\.example paid (\d+)\.75")


def increment(x):
    return x + 1


def arithmetic():
    x = 1
    for n in range(200_000):
        x = (x * 31 + n) % 1009


def tiny_calls():
    x = 0
    for _ in range(200_000):
        x = increment(x)


def native_calls():
    for _ in range(3):
        zlib.compress(BYTES)


def allocation():
    for _ in range(150):
        [{"id": n, "tags": [n, str(n)]} for n in range(200)]


def regular_expressions():
    PAYMENT.findall(TEXT)


def library_code():
    total = fractions.Fraction(0)
    for n in range(5000):
        total += fractions.Fraction(n, 12)


KINDS = [arithmetic, tiny_calls, native_calls, allocation, regular_expressions, library_code]
used = {kind.__name__: 0 for kind in KINDS}
for _ in range(int(sys.argv[1])):
    for kind in KINDS:
        start = time.thread_time_ns()
        for _ in range(int(sys.argv[2])):
            kind()
        used[kind.__name__] += time.thread_time_ns() - start
tell(**used)
