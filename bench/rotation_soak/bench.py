"""Shows what rotation does to memory while code is being loaded. It runs for VMSCOPE_SOAK_SECONDS
(1800), and rotates every VMSCOPE_SOAK_ROTATE (10). Each stretch has the same work, however long.
The cases run side by side, and mostly wait."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from measure import profiled, query, show

HERE = Path(__file__).resolve().parent
SECONDS = float(os.environ.get("VMSCOPE_SOAK_SECONDS", "1800"))
ROTATE = os.environ.get("VMSCOPE_SOAK_ROTATE", "10")
ROTATION = ["--rotate", ROTATE, "--keep", "3"]
LOADS_IN_A_STRETCH = 10
PYTHON = ["/usr/bin/python3", str(HERE / "load_code.py")]
NEW_NAMES = {
    "Python": [*PYTHON, "fresh"],
    "Ruby": ["/usr/bin/ruby", str(HERE / "load_code.rb")],
    "Lua": ["/usr/bin/lua5.4", str(HERE / "load_code.lua")],
    "LuaJIT with no JIT": ["/usr/bin/luajit", "-joff", str(HERE / "load_code.lua")],
    "LuaJIT": ["/usr/bin/luajit", str(HERE / "load_code.lua")],
}

# The program, and the options of the run, or None for no profile.
CASES: dict[str, tuple[Sequence[str], Sequence[str] | None]] = {
    "Python, code that is reloaded": ([*PYTHON, "same"], ROTATION),
    "Python, new names, live": (NEW_NAMES["Python"], [*ROTATION, "--record", "samples,live"]),
}
for runtime, words in NEW_NAMES.items():
    CASES[f"{runtime}, new names"] = words, ROTATION
    CASES[f"{runtime}, new names, unprofiled"] = words, None


def private_bytes(pid: int) -> int:
    """Pages of files are left out: the kernel may drop them, which would hide a leak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(1024 * int(status.partition(key)[2].split()[0]) for key in ("RssAnon:", "VmSwap:"))


def program_of(command: int, executable: str) -> int:
    children = Path(f"/proc/{command}/task/{command}/children").read_text().split()
    return next((int(n) for n in children if Path(f"/proc/{n}/exe").samefile(executable)), command)


def report(what: str, readings: list[int]) -> None:
    tenth = max(len(readings) // 10, 1)
    early, late = (
        statistics.median(part) for part in (readings[tenth : 2 * tenth], readings[-tenth:])
    )
    show(f"{what}: private MB at the end", late / 1e6)
    goal = None if what.endswith("unprofiled") else 1.05
    show(f"{what}: against the second tenth", late / early, at_most=goal)


with tempfile.TemporaryDirectory() as folder:
    outputs = {name: Path(folder) / str(number) for number, name in enumerate(CASES)}
    commands = {
        name: subprocess.Popen(
            program if options is None else profiled(outputs[name], program, *options),
            stdin=subprocess.PIPE,
            bufsize=0,
        )
        for name, (program, options) in CASES.items()
    }
    inputs = [command.stdin for command in commands.values() if command.stdin]
    time.sleep(3)
    watched = {name: program_of(each.pid, CASES[name][0][0]) for name, each in commands.items()}
    watched["vmscope itself"] = commands["Python, new names"].pid
    readings: dict[str, list[int]] = {name: [] for name in watched}
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        for name, pid in watched.items():
            readings[name].append(private_bytes(pid))
        for _ in range(LOADS_IN_A_STRETCH):
            for pipe in inputs:
                pipe.write(b"\n")
            time.sleep(float(ROTATE) / LOADS_IN_A_STRETCH)
    for pipe in inputs:
        pipe.close()
    if any([command.wait() for command in commands.values()]):
        raise SystemExit("a program failed")
    for name, output in outputs.items():
        loaded = "select 1 from functions where function like '%step%'"
        if CASES[name][1] is not None and not query(output, loaded):
            raise SystemExit(f"{name}: the loaded code was not recorded")
    for name in watched:
        report(name, readings[name])
