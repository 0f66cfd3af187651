"""Ways to record the programs of this folder. Each gives a function from a folder to a profile."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import VMSCOPE, Profile, record
from servers.serving import PATIENCE, load, serving

PROGRAMS = Path(__file__).parent / "programs"


def job(*command, options=(), env=None):
    def run(folder):
        shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
        return record(folder, command, *options, env=env)

    return run


def under_load(server, paths, rounds, *, options=(), clients=2, pause=0):
    """With a pause, the load comes in ten bursts, and the server idles in between."""

    def run(folder):
        with serving(folder, server, *options) as profile:
            for _ in range(10 if pause else 1):
                load(folder, paths, rounds, clients)
                time.sleep(pause)
        return profile

    return run


def wait_until(is_so):
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


@contextmanager
def running(folder, *command):
    """Gives the growing profile, and the process that leads the program's group."""
    shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
    profile = Profile(folder / "profile.vms")
    words = [VMSCOPE, "run", "--quiet", "-o", profile.path, "--", *command]
    with (folder / "log").open("w") as log:
        run = subprocess.Popen(words, cwd=folder, stdout=log, stderr=log, start_new_session=True)
    try:
        yield profile, run
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()


def wait_until_recorded(profile, seconds):
    """Waits until the profile has grown by that much time."""
    sql = "select ifnull(max(start_ns + duration_ns), 0) from processes"
    goal = profile.value(sql) + seconds * 1e9
    wait_until(lambda: profile.value(sql) >= goal)
