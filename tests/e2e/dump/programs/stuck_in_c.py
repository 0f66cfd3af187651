"""One thread has a mutex and wants the global lock. The other has it the other way round."""

import ctypes
import os
import threading

keeping_lock = ctypes.PyDLL(None)
mutex = ctypes.create_string_buffer(64)
has_mutex = threading.Event()


def own():
    keeping_lock.pthread_mutex_lock(mutex)
    has_mutex.set()
    while True:
        os.sched_yield()


threading.Thread(name="owner", target=own).start()
has_mutex.wait()
print("ready", flush=True)
keeping_lock.pthread_mutex_lock(mutex)
