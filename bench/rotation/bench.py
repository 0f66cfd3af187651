"""How fast a profile grows at default settings, with wrk to keep a server busy. gunicorn and nginx
have a master and one worker, and puma is one process. Arguments choose among the three. A busy
figure covers VMSCOPE_BENCH_SECONDS (60), and a rotated one the second file of that length."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from measure import ROOT, profiled, show

sys.path.append(str(ROOT / "tests/e2e"))
from nginx_server import free_port, serve  # noqa: E402

HERE = Path(__file__).resolve().parent
SECONDS = int(os.environ.get("VMSCOPE_BENCH_SECONDS", "60"))
WARM_UP = 4
# An idle process writes every update until it is ten seconds old.
IDLE_WARM_UP, IDLE_SECONDS = 10, 60

# It takes the output and the options of the run, and gives a URL.
Server = Callable[..., AbstractContextManager[str]]


@contextlib.contextmanager
def application(words: str, output: Path, *options: str) -> Iterator[str]:
    address = f"127.0.0.1:{free_port()}"
    command = profiled(output, words.format(address).split(), *options)
    with subprocess.Popen(command, cwd=HERE, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(WARM_UP)
            yield f"http://{address}/?n=8"
        finally:
            process.terminate()


@contextlib.contextmanager
def nginx(output: Path, *options: str) -> Iterator[str]:
    locations = "".join(
        f"location /{name} {{ content_by_lua_block {{ app.{name}() }} }}\n"
        for name in ("upstream", "gateway")
    )
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "bench/luajit/app.lua", folder)
        with serve(Path(folder), locations, None, before=profiled(output, [], *options)) as server:
            time.sleep(WARM_UP)
            yield f"http://127.0.0.1:{server.port}/gateway"


SERVERS: dict[str, Server] = {
    "gunicorn": partial(application, "/usr/bin/gunicorn -b {} --log-level error app:application"),
    "puma": partial(application, "/usr/bin/puma -q -e production -t 4:4 -b tcp://{} app.ru"),
    "nginx": nginx,
}


def sizes(output: Path) -> list[int]:
    files = sorted(output.glob("*.vms")) if output.is_dir() else [output]
    return [file.stat().st_size for file in files]


def load(url: str, seconds: int) -> None:
    subprocess.run(["wrk", "-t1", "-c4", f"-d{seconds}s", url], check=True, capture_output=True)


def show_growth(what: str, size: int, seconds: int, at_most: int) -> None:
    show(f"{what}: kB a minute", size / 1e3 * 60 / seconds, at_most=at_most)


def busy(name: str, folder: Path) -> None:
    plain, rotated = folder / "busy.vms", folder / "busy"
    with SERVERS[name](plain) as url:
        load(url, WARM_UP)
        before = sum(sizes(plain))
        load(url, SECONDS)
        show_growth(f"{name}, busy", sum(sizes(plain)) - before, SECONDS, 300)
    with SERVERS[name](rotated, "--rotate", str(SECONDS)) as url:
        load(url, 2 * SECONDS - WARM_UP + 1)
    show_growth(f"{name}, busy, rotated every {SECONDS} s", sizes(rotated)[1], SECONDS, 300)


def measure_server(name: str, folder: Path) -> None:
    plain, rotated = folder / "idle.vms", folder / "idle"
    with SERVERS[name](rotated, "--rotate", str(IDLE_SECONDS)), SERVERS[name](plain):
        time.sleep(IDLE_WARM_UP - WARM_UP)
        before, start = sum(sizes(plain)), time.monotonic()
        busy(name, folder)
        time.sleep(max(start + 2 * IDLE_SECONDS - IDLE_WARM_UP - time.monotonic(), 0))
        show_growth(
            f"{name}, idle", sum(sizes(plain)) - before, round(time.monotonic() - start), 10
        )
    show_growth(
        f"{name}, idle, rotated every {IDLE_SECONDS} s", sizes(rotated)[1], IDLE_SECONDS, 10
    )


for chosen in sys.argv[1:] or SERVERS:
    with tempfile.TemporaryDirectory() as temporary:
        measure_server(chosen, Path(temporary))
