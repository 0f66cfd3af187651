"""What getting into every process costs a shell script that starts programs with no runtime."""

import tempfile
from pathlib import Path

from measure import interleave, profiled, show, timed

# The loader stays out of `true`, and goes into `sed`. dash uses vfork, and bash fork.
PROGRAMS = {"true": "/bin/true", "sed": "sed -n 1p /etc/passwd"}


def script(shell: str, program: str) -> list[str]:
    return [shell, "-c", f"i=0; while [ $i -lt 1000 ]; do {program}; i=$((i + 1)); done"]


with tempfile.TemporaryDirectory() as temporary:
    output = Path(temporary) / "profile.vms"
    for shell in ("dash", "bash"):
        for name, program in PROGRAMS.items():
            command = script(shell, program)
            rounds = interleave({"bare": timed(command), "run": timed(profiled(output, command))})
            what = f"{shell} starts `{name}` 1,000 times: under `run` / unprofiled"
            show(what, rounds.ratio("run", "bare"), at_most=1.05)
