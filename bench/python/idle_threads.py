"""Importing this starts 200 threads that wait for work until the program ends."""

import queue
import threading

JOBS: queue.Queue[None] = queue.Queue()
for _ in range(200):
    threading.Thread(target=JOBS.get, daemon=True).start()
