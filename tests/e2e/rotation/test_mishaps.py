"""A rotated run whose command is killed, whose processes outlast it, or whose disk fills."""

import fcntl
import os
import signal
import time
from contextlib import contextmanager

from attaching import running, wait_until
from harness import LUAS, VMSCOPE, Profile, execute, vmscope

# It counts its lines, and says goodbye after an empty one.
COUNTER = """
local function step() end
io.stdout:setvbuf("line")
print("ready")
while io.read() ~= "" do step() print("counted") end
print("goodbye")
"""
ROTATE = ["run", "-q", "--record", "calls", "--rotate", "1", "-o"]
FULLEST_SPOOL = 64 << 20


def files_in(folder):
    return sorted(folder.glob("vmscope-2*"))


def is_in_use(spool):
    with open(spool, "r+b") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


@contextmanager
def orphan(folder, *before):
    """The command is killed, and takes only its own child with it, which is a shell here."""
    worker = ["sh", "-c", '"$@"; exit', "sh", LUAS["5.4"], "-e", COUNTER]
    with running(*before, VMSCOPE, *ROTATE, folder, "--", *worker) as program:
        program.ask("one")
        wait_until(lambda: len(files_in(folder)) > 1, "a file is whole")
        [spool] = folder.glob(".vmscope-*")
        program.process.kill()
        program.process.wait()
        yield program, spool


def finish(program):
    assert program.ask("") == "goodbye"
    assert program.read() == ""


def test_what_is_recorded_after_the_command_is_killed_is_recovered(tmp_path):
    with orphan(tmp_path) as (program, spool):
        program.ask("two")
        folder = Profile(tmp_path)
        size = spool.stat().st_size
        wait_until(lambda: spool.stat().st_size > size, "the spool has grown")
        assert "its program is still running" in vmscope("report", tmp_path).stderr
        time.sleep(1)  # So that a stream begins that no file has yet.
        assert spool.exists()
        program.ask("three")
        finish(program)
    wait_until(lambda: not is_in_use(spool), "the program has gone")
    later = vmscope(*ROTATE, tmp_path, "--", LUAS["5.4"], "-e", "")
    assert "recovered" in later.stderr and not spool.exists()
    assert (
        folder.of("step") == sum(Profile(file).of("step") or 0 for file in files_in(tmp_path)) == 3
    )
    assert folder.rows("select * from losses") == []
    assert folder.rows("select ending from processes") == [("clean",)] * 2


def test_a_spool_with_no_command_stops_growing(tmp_path):
    folder, log = tmp_path / "profiles", tmp_path / "log"
    with orphan(folder, "sh", "-c", f'exec "$@" 2>{log}', "sh") as (program, spool):
        execute("fallocate", "--keep-size", "--offset", 1 << 30, "--length", FULLEST_SPOOL, spool)
        wait_until(log.read_text, "the program says that it is full")
        size = spool.stat().st_size
        program.ask("two")
        finish(program)
    assert spool.stat().st_size == size
    assert log.read_text().count("vmscope is gone and this is full") == 1


def test_processes_left_at_the_end_run_on_and_write_nothing_more(tmp_path):
    folder, log = tmp_path / "profiles", tmp_path / "log"
    daemon = ["sh", "-c", 'exec 3<&0; "$@" <&3 & exit 7', "sh", LUAS["5.4"], "-e", COUNTER]
    talkative = [word for word in ROTATE if word != "-q"]
    logged = ["sh", "-c", f'exec "$@" 2>{log}', "sh"]
    with running(*logged, VMSCOPE, *talkative, folder, "--", *daemon) as program:
        program.ask("one")
        wait_until(lambda: "vmscope stays" in log.read_text(), "the shell has ended")
        count = len(files_in(folder))
        wait_until(lambda: len(files_in(folder)) > count + 1, "there are more files")
        with open(next(folder.glob(".vmscope-*")), "rb") as spool:
            program.process.send_signal(signal.SIGTERM)
            assert program.process.wait() == 7
            size = os.fstat(spool.fileno()).st_size
            assert program.ask("two") == "counted"
            finish(program)
            # One update may have been under way.
            assert os.fstat(spool.fileno()).st_size < size + 4096
    assert sorted(folder.iterdir()) == files_in(folder)
    assert Profile(folder).of("step") == 1


FILLS_THE_DISK = """
local function step() end
local function await(condition)
  os.execute("until " .. condition .. "; do sleep 0.1; done")
  step()
end
step()
await("ls disk/out/vmscope-2* >/dev/null 2>&1")
await("cat /dev/zero >>disk/filler 2>/dev/null; grep -q 'No space' log")
os.remove("disk/filler")
print("done")
"""


def test_a_disk_that_is_full_for_a_while_loses_nothing(tmp_path):
    script = 'mkdir disk && mount -t tmpfs -o size=1m none disk && "$@" 2>log && cp -r disk/out .'
    command = [VMSCOPE, *ROTATE, "disk/out", "--", LUAS["5.4"], "-e", FILLS_THE_DISK]
    run = execute(
        "unshare", "-Urm", "sh", "-c", script, "sh", *command, cwd=tmp_path, env={"LC_ALL": "C"}
    )
    assert run.stdout == "done\n"
    assert sorted((tmp_path / "out").iterdir()) == files_in(tmp_path / "out")
    assert Profile(tmp_path / "out").of("step") == 3
    assert Profile(tmp_path / "out").rows("select * from losses where what like '%missing%'") == []
