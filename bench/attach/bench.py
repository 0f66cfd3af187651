"""What attaching at 1 kHz costs the process, beside the samplers that read it from outside."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import DEPS, ROOT, VMSCOPE, Variant, interleave, query, show

sys.path.append(str(ROOT / "tests/e2e"))
from attaching import running

HERE = Path(__file__).resolve().parent

Command = list[str | Path]


def watched_by(profiler: Command, program: Command, times: int) -> Variant:
    """The profiler is given the pid as its last word. It starts during a first piece of work."""

    def run() -> float:
        with running(*program) as target:
            quiet = subprocess.DEVNULL
            words = [*profiler, str(target.pid)] if profiler else ["sleep", "600"]
            with subprocess.Popen(words, stdout=quiet, stderr=quiet) as watcher:
                target.ask("2")
                seconds = float(target.ask(str(times)))
                if watcher.poll() is not None:
                    raise RuntimeError(f"{words} exited with {watcher.returncode}")
                watcher.send_signal(signal.SIGINT)
        return seconds

    return run


def compare(name: str, program: Command, times: int, peers: dict[str, Command]) -> None:
    profile = scratch / "profile.vms"
    ours: Command = [VMSCOPE, "attach", "-qo", profile, "--rate", "1000"]
    profilers = {"unprofiled": [], "attached": ours} | peers
    rounds = interleave({key: watched_by(each, program, times) for key, each in profilers.items()})
    show(f"{name}: attached / unprofiled", rounds.ratio("attached", "unprofiled"), at_most=1.03)
    for peer in peers:
        show(f"{name}: {peer} / unprofiled", rounds.ratio(peer, "unprofiled"))
    [[rate]] = query(profile, "select 1e9 * sum(samples) / sum(self_cpu_ns) from functions")
    show(f"{name}: samples a CPU second, attached", float(rate))


with tempfile.TemporaryDirectory() as temporary:
    scratch = Path(temporary)
    out = scratch / "peer.out"
    spy: Command = [DEPS / "py-spy/bin/py-spy", "record", "-r", "1000", "-f", "raw", "-o", out]
    spies = {"py-spy": [*spy, "-p"], "`py-spy --nonblocking`": [*spy, "--nonblocking", "-p"]}
    compare("Python 3.13", [DEPS / "python-3.13/bin/python", HERE / "work.py"], 8, spies)

    newest = DEPS / "python-3.15/bin/python"
    own: Command = [
        newest,
        "-m",
        "profiling.sampling",
        "attach",
        "-ar1khz",
        "--collapsed",
        "-o",
        out,
    ]
    compare("Python 3.15", [newest, HERE / "work.py"], 8, {"its own sampler": own})

    spy = [DEPS / "rbspy/bin/rbspy", "record", "-r", "1000", "-f", out, "--raw-file", f"{out}.gz"]
    spies = {"rbspy": [*spy, "-p"], "`rbspy --nonblocking`": [*spy, "--nonblocking", "-p"]}
    compare("Ruby 3.1", ["/usr/bin/ruby", HERE / "work.rb"], 4, spies)
