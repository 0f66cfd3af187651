"""Shows what rotation does to memory while code is being loaded. It runs for VMSCOPE_SOAK_SECONDS
(1800), and rotates every VMSCOPE_SOAK_ROTATE (10). Each stretch has the same work, however long."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measure import profiled, query, show

HERE = Path(__file__).resolve().parent
SECONDS = float(os.environ.get("VMSCOPE_SOAK_SECONDS", "1800"))
ROTATE = os.environ.get("VMSCOPE_SOAK_ROTATE", "10")
PYTHON = "/usr/bin/python3"
ROTATION = ["--rotate", ROTATE, "--keep", "3"]

# The kind of names, the options, and whether the goal applies.
RUNS = {
    "Code that is reloaded": ("same", ROTATION, True),
    "The same without rotation": ("same", [], False),
    "Code with new names": ("fresh", ROTATION, True),
}


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def program_of(command: int) -> int:
    children = Path(f"/proc/{command}/task/{command}/children").read_text().split()
    return next(int(pid) for pid in children if "python" in Path(f"/proc/{pid}/comm").read_text())


def report(what: str, readings: list[int], has_goal: bool) -> None:
    tenth = max(len(readings) // 10, 1)
    early, late = (
        statistics.median(part) for part in (readings[tenth : 2 * tenth], readings[-tenth:])
    )
    show(f"{what}: resident MB at the end", late / 1e6)
    show(f"{what}: against the second tenth", late / early, at_most=1.05 if has_goal else None)


with tempfile.TemporaryDirectory() as folder:
    commands = {
        name: subprocess.Popen(
            profiled(
                Path(folder) / str(number),
                [PYTHON, HERE / "load_code.py", str(SECONDS + 5), ROTATE, names],
                *options,
            )
        )
        for number, (name, (names, options, _)) in enumerate(RUNS.items())
    }
    time.sleep(3)
    watched = {name: (program_of(each.pid), RUNS[name][2]) for name, each in commands.items()}
    watched["vmscope itself"] = (commands["Code with new names"].pid, True)
    readings: dict[str, list[int]] = {name: [] for name in watched}
    end = time.monotonic() + SECONDS - 3
    while time.monotonic() < end:
        for name, (pid, _goal) in watched.items():
            readings[name].append(resident_bytes(pid))
        time.sleep(SECONDS / 200)
    if any([command.wait() for command in commands.values()]):
        raise SystemExit("a program failed")
    for number in range(len(RUNS)):
        if not query(
            Path(folder) / str(number), "select 1 from functions where function like 'step%'"
        ):
            raise SystemExit("the loaded code was not recorded")
    for name, (_pid, has_goal) in watched.items():
        report(name, readings[name], has_goal)
