"""Threads hold a lock while they wait for a reply. Repaired, they take it only to store one."""

import sys
import threading
import time

repaired = sys.argv[1] == "repaired"
lock = threading.Lock()
replies = []


def fetch():
    for _ in range(20):
        if repaired:
            time.sleep(0.005)
        with lock:  # fault
            if not repaired:
                time.sleep(0.005)
            replies.append("reply")
        time.sleep(0.001)


threads = [threading.Thread(target=fetch) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
