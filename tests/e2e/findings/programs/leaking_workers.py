"""Two forked workers keep what they handle, and the second keeps far more."""

import os
import time

kept = []


def keep_a_little():
    kept.append(bytes(40_000))


def keep_a_lot():
    kept.append(b"x" * (400_000 + len(kept)))  # planted: the larger leak


for handle in (keep_a_little, keep_a_lot):
    if os.fork() == 0:
        for _ in range(300):
            handle()
            time.sleep(0.02)
        os._exit(0)
os.wait()
os.wait()
