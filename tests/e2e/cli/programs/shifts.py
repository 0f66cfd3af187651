"""Works in `early` until the file `later` appears, and then in `late`, until `end` does."""

import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path

try:
    from vmscope import region
except ImportError:
    region = nullcontext


def early():
    for _ in range(100_000):
        pass


def late():
    for _ in range(100_000):
        pass


def nap():
    while True:
        time.sleep(0.01)


threading.Thread(target=nap, name="nap\x1b[31m", daemon=True).start()
try:
    print("started", flush=True)
    while not Path("end").exists():
        with region("GET /shift"):
            late() if Path("later").exists() else early()
        time.sleep(0.005)
except KeyboardInterrupt:
    print("interrupted")
sys.exit(7)
