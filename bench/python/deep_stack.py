"""Allocates in every frame of a recursion, and prints the ns a frame: deep_stack.py DEPTH."""

import sys
import time

FRAMES = 100_000


def dive(remaining: int) -> list[object]:
    return [[remaining], dive(remaining - 1)] if remaining else []


depth = int(sys.argv[1])
sys.setrecursionlimit(depth + 100)
start = time.thread_time_ns()
for _ in range(FRAMES // depth):
    dive(depth)
print((time.thread_time_ns() - start) / FRAMES)
