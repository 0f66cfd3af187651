"""What the system allows a program unprofiled, it allows it under vmscope."""

import pytest
from cli.every_runtime import RUNTIMES, calls_of
from harness import PYTHONS, execute, record

# Each opens files until it has no descriptor left, and ends without closing them.
GREEDY = {
    "lua": """
local function work() end
local files = {}
repeat local file = io.open("/dev/null") files[#files + 1] = file until not file
work() print(#files)
""",
    "rb": """
def work; end
files = []
begin; loop { files << IO.sysopen("/dev/null") }; rescue Errno::EMFILE; end
work; p files
""",
    "py": """
import os
def work(): pass
files = []
try:
    while True: files.append(os.open("/dev/null", os.O_RDONLY))
except OSError: work(); print(files)
""",
}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_under_a_tight_limit_the_program_has_every_descriptor(tmp_path, runtime):
    program = RUNTIMES[runtime].program(tmp_path, **GREEDY)
    command = ["sh", "-c", 'ulimit -n 10; exec "$@"', "sh", *program]
    profile = record(tmp_path, command, "--quiet", "--record", "calls")
    assert (profile.run.stdout, profile.run.stderr) == (execute(*command).stdout, "")
    assert calls_of(profile, "work") == 1


def test_a_program_with_one_thread_may_enter_a_user_namespace(tmp_path):
    program = """
import os
def work(): pass
try: os.unshare(os.CLONE_NEWUSER)
except OSError as error: print(error)
work(); print(os.getuid())
"""
    command = [PYTHONS["3.13"], "-c", program]
    profile = record(tmp_path, command, "--quiet", "--record", "calls")
    assert profile.run.stdout == execute(*command).stdout
    assert profile.of("work") == 1
