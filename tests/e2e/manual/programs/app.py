"""Stands for the reader's own program, and for a WSGI application."""

import time
import zlib


def app(environ, start_response):
    start_response("200 OK", [])
    return [b"ok"]


def main():
    start = time.process_time()
    while time.process_time() < start + 0.1:
        zlib.compress(str(list(range(500))).encode())
    time.sleep(0.05)


if __name__ == "__main__":
    main()
