"""Does its work when a line comes, and prints the seconds that it took."""

import contextlib
import io
import runpy
import sys
import time
from pathlib import Path

source_tools = runpy.run_path(str(Path(__file__).parents[1] / "python/workloads.py"))[
    "source_tools"
]


def work(times: int) -> float:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        for _ in range(times):
            source_tools()
    return time.perf_counter() - start


print(work(1), flush=True)
for line in sys.stdin:
    print(work(int(line)), flush=True)
