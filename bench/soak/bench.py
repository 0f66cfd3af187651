"""Shows that a long recording does not grow the process. Each runtime serves requests for
VMSCOPE_SOAK_SECONDS (600), all at the same time. Every request makes and drops objects, coroutines
or threads, and code. Then a million threads come and go."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import BUILD, DEPS, last_number, profiled, query, show

HERE = Path(__file__).resolve().parent
SECONDS = float(os.environ.get("VMSCOPE_SOAK_SECONDS", "600"))

RUNS: dict[str, tuple[str | Path, str, str]] = {
    "Lua 5.4": ("/usr/bin/lua5.4", "serve.lua", "calls,samples,live,gc,types"),
    "LuaJIT": ("/usr/bin/luajit", "serve.lua", "samples,jit,live,gc"),
    "Ruby 4.0": (DEPS / "ruby-4.0/bin/ruby", "serve.rb", "calls,samples,live,gc,locks"),
    "Python 3.13": (DEPS / "python-3.13/bin/python", "serve.py", "calls,samples,live,gc,locks"),
}


def report(name: str, profile: Path) -> None:
    rows = query(profile, "select rss_bytes from timeline order by start_ns")
    resident = [int(size) for (size,) in rows if size != "NULL"]
    fifth = len(resident) // 5
    if not fifth:
        raise SystemExit("VMSCOPE_SOAK_SECONDS must be at least 5")
    early = statistics.median(resident[fifth : 2 * fifth])
    late = statistics.median(resident[-fifth:])
    show(f"{name}: resident MB in the last fifth", late / 1e6)
    show(f"{name}: the same, against the second fifth", late / early, at_most=1.05)
    show(f"{name}: profile, MB a minute", profile.stat().st_size / 1e6 / (SECONDS / 60))


def many_threads(profile: Path) -> None:
    program = BUILD / "bench/recorder/bench_recorder"
    few, many = (last_number(program, "thread-bytes", n, profile)() for n in ("100000", "1000000"))
    show("Peak MB after a million threads", many / 1e6)
    show("The same, against 100,000 threads", many / few, at_most=1.5)


with tempfile.TemporaryDirectory() as folder:
    profiles = {name: Path(folder) / f"{name}.vms" for name in RUNS}
    processes = [
        subprocess.Popen(
            profiled(profiles[name], [runtime, HERE / script, str(SECONDS)], "--record", features)
        )
        for name, (runtime, script, features) in RUNS.items()
    ]
    failed = [process.args for process in processes if process.wait() != 0]
    if failed:
        raise SystemExit(f"failed: {failed}")
    for name, profile in profiles.items():
        report(name, profile)
    many_threads(Path(folder) / "threads.vms")
