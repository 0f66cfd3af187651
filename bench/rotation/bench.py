"""How fast a profile grows at default settings. The server is gunicorn, with its master and one
worker, and wrk keeps that busy. A busy figure covers VMSCOPE_BENCH_SECONDS (15)."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import profiled, show

HERE = Path(__file__).resolve().parent
SECONDS = int(os.environ.get("VMSCOPE_BENCH_SECONDS", "15"))
WARM_UP = 4
# The usual minute would spread each file's definitions more thinly than this does.
ROTATION = ["--rotate", str(SECONDS)]
IDLE_STRETCH = SECONDS * 10 // 3


@contextlib.contextmanager
def server(output: Path, *options: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = ["/usr/bin/gunicorn", "--bind", address, "--log-level", "error", "app:application"]
    with subprocess.Popen(profiled(output, command, *options), cwd=HERE) as process:
        try:
            time.sleep(WARM_UP)
            yield f"http://{address}/?n=8"
        finally:
            process.terminate()


def sizes(output: Path) -> list[int]:
    files = sorted(output.glob("*.vms")) if output.is_dir() else [output]
    return [file.stat().st_size for file in files]


def load(url: str, seconds: int) -> None:
    subprocess.run(["wrk", "-t1", "-c4", f"-d{seconds}s", url], check=True, capture_output=True)


def show_growth(what: str, size: int, seconds: int, at_most: int) -> None:
    show(f"{what}: kB a minute", size / 1e3 * 60 / seconds, at_most=at_most)


def busy(folder: Path) -> None:
    plain, rotated = folder / "busy.vms", folder / "busy"
    with server(plain) as url:
        load(url, WARM_UP)
        before = sum(sizes(plain))
        load(url, SECONDS)
        show_growth("Busy", sum(sizes(plain)) - before, SECONDS, 300)
    with server(rotated, *ROTATION) as url:
        load(url, 2 * SECONDS - WARM_UP + 1)
    show_growth(f"Busy, rotated every {SECONDS} s", sizes(rotated)[1], SECONDS, 300)


def idle(folder: Path, meanwhile: Callable[[Path], None]) -> None:
    plain, rotated = folder / "idle.vms", folder / "idle"
    with server(rotated, "--rotate", str(IDLE_STRETCH)), server(plain):
        before, start = sum(sizes(plain)), time.monotonic()
        meanwhile(folder)
        time.sleep(max(start + 2 * IDLE_STRETCH - WARM_UP - time.monotonic(), 0))
        show_growth("Idle", sum(sizes(plain)) - before, round(time.monotonic() - start), 10)
    show_growth(f"Idle, rotated every {IDLE_STRETCH} s", sizes(rotated)[1], IDLE_STRETCH, 10)


with tempfile.TemporaryDirectory() as temporary:
    idle(Path(temporary), meanwhile=busy)
