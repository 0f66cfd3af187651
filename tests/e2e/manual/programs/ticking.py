"""Stands for a process that is already running."""

import time

print("ready", flush=True)
while True:
    sum(range(1000))
    time.sleep(0.01)
