"""The command's caller sees what it would see without `vmscope run`."""

import os
import signal
import subprocess

import pytest
from harness import LUAS, PYTHONS, RUBIES, VMSCOPE, execute, record

# A real-time signal is queued once for each time that it is sent, so a repeat cannot hide.
COUNTED, LAST = signal.SIGRTMIN + 1, signal.SIGRTMIN + 2
COUNT_SIGNALS = f"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [{COUNTED}, {LAST}])
print("ready", flush=True)
count = 0
while signal.sigwait([{COUNTED}, {LAST}]) == {COUNTED}:
    count += 1
print(count)
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def run(*command):
        process = subprocess.Popen(
            [VMSCOPE, "run", "--quiet", "--", *command],
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        started.append(process)
        assert process.stdout.readline() == b"ready\n"
        return process

    yield run
    for process in started:
        process.kill()
        process.wait()


def test_input_output_and_status_pass_through(tmp_path):
    program = "io.write(io.read('a'):upper()) io.stderr:write('oops') os.exit(42)"
    run = record(tmp_path, [LUAS["5.4"], "-e", program], "--quiet", input="abc", status=42).run
    assert (run.stdout, run.stderr) == ("ABC", "oops")


@pytest.mark.parametrize("name", ["TERM", "INT", "KILL", "SEGV"])
def test_death_by_a_signal_is_passed_on(tmp_path, name):
    command = ["sh", "-c", f"ulimit -c 0; kill -{name} $$"]
    record(tmp_path, command, status=-signal.Signals[f"SIG{name}"])


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_exactly_once(start, send):
    process = start(PYTHONS["3.11"], "-c", COUNT_SIGNALS)
    for _ in range(3):
        send(process.pid, COUNTED)
    process.send_signal(LAST)
    assert process.communicate(timeout=60)[0] == b"3\n"
    assert process.returncode == 0


def test_killing_vmscope_kills_the_command(start):
    process = start("sh", "-c", "echo ready; exec sleep 600")
    process.kill()
    assert process.communicate(timeout=60)[0] == b""


def test_a_pipe_closes_when_the_command_closes_it(start):
    process = start("sh", "-c", "echo ready; exec >&-; read line; exit 3")
    assert process.stdout.read() == b""
    process.stdin.close()
    assert process.wait(timeout=60) == 3


@pytest.mark.parametrize(
    "command", [["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]]
)
def test_the_command_inherits_our_callers_signals_and_descriptors(tmp_path, command):
    caller = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR1"]
    profiled = execute(*caller, VMSCOPE, "run", "--", *command, cwd=tmp_path)
    assert profiled.stdout == execute(*caller, *command).stdout


def test_a_stopped_group_finishes_when_vmscope_and_the_command_are_continued(start):
    process = start("sh", "-c", "echo ready; echo $$; read line")
    command = int(process.stdout.readline())
    os.killpg(process.pid, signal.SIGSTOP)
    for pid in (process.pid, command):
        os.kill(pid, signal.SIGCONT)
    process.communicate(b"go\n", timeout=60)
    assert process.returncode == 0


def test_a_daemon_gets_the_parent_that_it_would_have_had(tmp_path):
    program = """
import os, time
reading, writing = os.pipe()
if not os.fork():
    middle = os.getpid()
    if not os.fork():
        while os.getppid() == middle:
            time.sleep(0.01)
        print(os.getppid(), flush=True)
    os._exit(0)
os.close(writing)
os.read(reading, 1)
"""
    command = [PYTHONS["3.11"], "-c", program]
    assert record(tmp_path, command).run.stdout == execute(*command).stdout


def test_a_daemon_with_a_title_of_its_own_is_known_to_be_running(tmp_path):
    # The title takes the place of the environment that other processes can read.
    program = "r, w = IO.pipe; fork { $0 = 'x' * 100_000; w.close; $stdin.read }; w.close; r.read"
    command = [VMSCOPE, "run", "--", RUBIES["3.1"], "--disable-gems", "-e", program]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as run:
        assert run.wait(timeout=60) == 0
        assert b"still running" in run.communicate(timeout=60)[1]


def test_the_command_needs_no_more_descriptors_than_any_program(tmp_path):
    script = 'ulimit -n 4; exec "$@"'
    command = [VMSCOPE, "run", "--", "sh", "-c", "echo ran; exit 3"]
    result = execute("sh", "-c", script, "sh", *command, cwd=tmp_path, status=3)
    assert result.stdout == "ran\n"
    assert list(tmp_path.iterdir()) == []
