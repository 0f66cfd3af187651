"""How long `vmscope dump` takes beside `py-spy dump` and `rbspy snapshot`, on hung processes."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from measure import DEPS, ROOT, VMSCOPE, interleave, show, timed

PROGRAMS = ROOT / "tests/e2e/dump/programs"
PY_SPY = [str(DEPS / "py-spy/bin/py-spy"), "dump", "--pid"]
RBSPY = [str(DEPS / "rbspy/bin/rbspy"), "snapshot", "--pid"]

ONE_THREAD = "print(flush=True); input()"
MANY_THREADS = """
import threading
def descend(depth):
    return descend(depth - 1) if depth else threading.Event().wait()
for _ in range(200):
    threading.Thread(target=descend, args=(50,)).start()
print(flush=True)
"""


def compare(
    what: str, command: Sequence[str | Path], peer: list[str], at_most: float | None
) -> None:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline()
            time.sleep(0.5)
            pid = str(process.pid)
            rounds = interleave(
                {"ours": timed([VMSCOPE, "dump", pid]), "peer": timed([*peer, pid])}
            )
        finally:
            process.kill()
    show(f"{what}, ms", rounds.median(lambda r: 1000 * r["ours"]))
    show(f"{what}, over {Path(peer[0]).name}", rounds.ratio("ours", "peer"), at_most=at_most)


def main() -> None:
    for name, python in ("3.11", "/usr/bin/python3"), ("3.14", DEPS / "python-3.14/bin/python"):
        compare(f"Python {name}, one thread", [python, "-c", ONE_THREAD], PY_SPY, 1)
        compare(f"Python {name}, 10 threads, 54 tasks", [python, PROGRAMS / "hung.py"], PY_SPY, 1)
        compare(f"Python {name}, 200 deep threads", [python, "-c", MANY_THREADS], PY_SPY, 1)
    # rbspy shows only one of the threads, and no fiber.
    compare("Ruby 3.1, 9 threads", ["/usr/bin/ruby", PROGRAMS / "hung.rb"], RBSPY, None)


if __name__ == "__main__":
    main()
