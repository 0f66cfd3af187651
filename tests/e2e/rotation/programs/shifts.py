"""Works, forks a worker, and leaves objects from a thread that ends, until the folder that it is
given has changed so many times."""

import os
import sys
import threading
import time

folder, wanted = sys.argv[1], int(sys.argv[2])
kept = []


def hoard():
    kept.extend(bytes(1000 + i % 2) for i in range(500))


def step():
    return sum(range(2000))


def work():
    seen, changes, steps = set(), 0, 0
    while changes < wanted:
        for _ in range(20):
            step()
        steps += 20
        time.sleep(0.02)
        listed = {name for name in os.listdir(folder) if name.startswith("vmscope-2")}
        changes += not listed <= seen
        seen |= listed
    return steps


hoarder = threading.Thread(target=hoard, name="hoarder")
hoarder.start()
hoarder.join()
worker = os.fork()
if not worker and os.getuid() == 0:
    folder = os.open(folder, os.O_RDONLY)
    os.setuid(65534)
print(os.getpid(), work(), flush=True)
if worker:
    os.wait()
