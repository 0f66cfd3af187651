"""Runs, waits, allocates and queues for a lock, in two regions and outside them."""

import threading
import time

import vmscope

kept = []


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def hold(lock, has_it):
    with lock:
        has_it.set()
        time.sleep(0.15)


def checkout():
    lock, has_it = threading.Lock(), threading.Event()
    threading.Thread(target=hold, args=(lock, has_it)).start()
    has_it.wait()
    with lock, vmscope.region("inner"):
        kept.extend(bytearray(1000) for _ in range(500))
        spin(0.1)


with vmscope.region("GET /checkout"):
    checkout()
with vmscope.region("é" * 1500):
    spin(0.05)
spin(0.05)
