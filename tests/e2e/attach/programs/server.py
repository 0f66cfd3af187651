"""A threaded server. For each line of input, it prints how many of its waits were cut short."""

import ctypes
import socket
import sys
import threading

libc = ctypes.CDLL(None)
cut_short = []


def planted():
    total = 0
    for number in range(20_000):
        total += number
    return total


def serve():
    while True:
        connection, _ = listener.accept()
        with connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n%d" % planted())


def watch(wait):
    """Python would hide an EINTR from a call of its own."""
    while True:
        if wait() != 0:
            cut_short.append(wait)


listener = socket.create_server(("127.0.0.1", 0))
poller, event = libc.epoll_create1(0), ctypes.create_string_buffer(16)
for index in range(3):
    threading.Thread(target=serve, name=f"server {index}", daemon=True).start()
for call in (lambda: libc.epoll_wait(poller, event, 1, 50), lambda: libc.usleep(50_000)):
    threading.Thread(target=watch, args=[call], daemon=True).start()
print(listener.getsockname()[1], flush=True)
for _ in sys.stdin:
    print(len(cut_short), flush=True)
