"""A worker waits on a queue, again and again. Nobody holds a lock."""

import queue
import threading
import time

jobs = queue.Queue()


def work():
    while jobs.get():
        pass


threading.Thread(target=work).start()
for number in reversed(range(20)):
    time.sleep(0.05)
    jobs.put(number)
