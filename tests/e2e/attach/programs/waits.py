"""Waits once, in the C library and with a single thread, and prints what came of it."""

import ctypes
import select
import signal
import sys
import time

libc = ctypes.CDLL(None)
buffer = ctypes.create_string_buffer(128)
poller = select.epoll()
poller.register(0, select.EPOLLIN)
signal.signal(signal.SIGUSR1, lambda *_: None)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

waits = {
    "epoll_wait": lambda: libc.epoll_wait(poller.fileno(), buffer, 1, 600_000),
    "poll": lambda: libc.poll((ctypes.c_int * 2)(0, select.POLLIN), 1, 600_000),
    "read": lambda: libc.read(0, buffer, 1),
    "sigsuspend": lambda: libc.sigsuspend(buffer),
    "usleep": lambda: libc.usleep(1_200_000),
}
print("ready", flush=True)
start = time.monotonic()
result = waits[sys.argv[1]]()
print(result, time.monotonic() - start, flush=True)
signal.pause()
