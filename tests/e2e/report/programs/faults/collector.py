"""Collects a large heap again and again. Repaired, it freezes that heap first."""

import gc
import sys
import time

gc.disable()
heap = [[number] for number in range(1_500_000)]
if sys.argv[1] == "repaired":
    gc.freeze()
gc.enable()


def serve():
    sum(range(1_000_000))
    gc.collect()  # fault


for _ in range(4):
    serve()
while time.process_time() < 0.5:
    serve()
