"""The main thread only joins two others, which wait for their pages."""

import threading
import time


def download(pages):
    for _ in range(pages):
        time.sleep(0.05)  # planted: a slow source


threads = [threading.Thread(target=download, args=[20]) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
