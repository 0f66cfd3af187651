"""What `vmscope attach` says when it cannot record, and that it then changes nothing."""

import os
import signal
from pathlib import Path

import pytest
from attaching import PROGRAMS, recorded, running, status_of, wait_until, wait_until_left_alone
from harness import PYTHONS, RUBIES, VMSCOPE, execute, vmscope

OBEYS = [PYTHONS["3.11"], PROGRAMS / "obeys.py"]


def refusal(folder, *arguments, before=(), status=1):
    result = execute(*before, VMSCOPE, "attach", *arguments, cwd=folder, status=status)
    assert not (folder / "vmscope.vms").exists()
    return result.stderr


def await_read(pid):
    wait_until(lambda: Path(f"/proc/{pid}/syscall").read_text().startswith("0 0x0 "), "it reads")


def test_a_process_with_no_runtime_is_never_even_stopped(tmp_path):
    with running("sh", "-c", "echo ready; read line") as program:
        await_read(program.pid)
        switches = status_of(program.pid, "voluntary_ctxt_switches")
        assert "runs no Lua, LuaJIT, Ruby, Python, Raku or Java" in refusal(tmp_path, program.pid)
        assert status_of(program.pid, "voluntary_ctxt_switches") == switches


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["puma"], 2, "'puma' is not a process id"),
        (["0"], 2, "'0' is not a process id"),
        (["2147483647", "--duration", "soon"], 2, "duration takes a number of seconds"),
        (["2147483647", "--duration", "nan"], 2, "duration takes a number of seconds"),
        (["2147483647", "--rate", "0"], 2, "rate takes a whole number"),
        (["2147483647"], 1, "there is no process 2147483647"),
    ],
)
def test_bad_arguments_are_named(tmp_path, arguments, status, message):
    assert message in refusal(tmp_path, *arguments, status=status)


def test_a_stopped_process_stays_stopped(tmp_path):
    with running(*OBEYS) as program:
        program.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status_of(program.pid, "State").startswith("T"), "it stops")
        assert "it is stopped. Continue it with kill -CONT" in refusal(tmp_path, program.pid)
        assert status_of(program.pid, "State").startswith("T")


def test_a_python_that_is_stuck_with_its_lock_goes_on_afterwards(tmp_path):
    with running(*OBEYS) as program:
        read_with_lock = "__import__('ctypes').PyDLL(None).read(0, b'room', 1)"
        assert program.ask(f"print('stuck', flush=True) or {read_with_lock}") == "stuck"
        await_read(program.pid)
        message = refusal(tmp_path, program.pid, "--duration", "0.01")
        assert f"'vmscope dump {program.pid}' shows what it is waiting for" in message
        assert program.ask("") == "1"
        wait_until_left_alone(program.pid)


def test_a_second_attach_is_turned_away_and_the_first_goes_on(tmp_path):
    with running(*OBEYS) as program:
        with recorded(tmp_path, program.pid, "--record", "calls") as profile:
            assert "another vmscope attach is recording it" in refusal(tmp_path, program.pid)
            program.ask("count(5)")
        assert profile.of("counted") == 5
        wait_until_left_alone(program.pid)


def test_a_process_under_run_keeps_its_recording(tmp_path):
    command = [RUBIES["3.1"], PROGRAMS / "obeys.rb"]
    with running(VMSCOPE, "run", "-qo", tmp_path / "run.vms", "--", *command) as program:
        assert "it is being recorded already" in refusal(tmp_path, program.ask("Process.pid"))
        assert program.ask("VMScope.recording?") == "true"


def test_what_would_stop_a_jit_for_good_is_recorded_only_by_force(tmp_path):
    so_far = "RubyVM::YJIT.runtime_stats[:yjit_insns_count]"
    compiled = f"{so_far}.then {{ count(100_000); {so_far} - _1 }}"
    with running(RUBIES["4.0"], "--yjit-stats=quiet", PROGRAMS / "obeys.rb") as program:
        for feature in ("calls", "types", "trace"):
            message = refusal(tmp_path, program.pid, "--record", feature)
            assert "+YJIT slower until it is restarted" in message and "--force" in message
        assert int(program.ask(compiled)) > 100_000
        with recorded(tmp_path, program.pid, "--record", "calls", "--force") as profile:
            program.ask("count(5)")
        assert profile.of("Object#counted") == 5
        wait_until_left_alone(program.pid)
        assert int(program.ask(compiled)) < 100_000, "Ruby compiles again, so refuse nothing"


def test_an_earlier_profile_survives_a_refusal(tmp_path):
    vmscope("run", "-q", "--", PYTHONS["3.11"], "-c", "pass", cwd=tmp_path)
    earlier = (tmp_path / "vmscope.vms").read_bytes()
    with running("sh", "-c", "echo ready; read line") as program:
        vmscope("attach", program.pid, cwd=tmp_path, status=1)
    assert (tmp_path / "vmscope.vms").read_bytes() == earlier


def test_a_refusal_by_the_kernel_gets_its_cause_and_remedy(tmp_path):
    """Only root can give up the capability. For anyone else, the process makes itself private."""
    is_root = os.geteuid() == 0
    without_capability = ["setpriv", "--bounding-set=-sys_ptrace"] if is_root else []
    with running(*OBEYS) as program:
        program.ask("__import__('ctypes').CDLL(None).prctl(4, 0, 0, 0, 0)")
        message = refusal(tmp_path, program.pid, before=without_capability)
        assert f"no permission to look into process {program.pid}" in message
        assert ("--cap-add SYS_PTRACE" if is_root else "Run vmscope with sudo") in message


def test_a_debugger_is_named(tmp_path):
    seize = "__import__('ctypes').CDLL(None).ptrace(0x4206, %d, 0, 0)"
    with running(*OBEYS) as program:
        child = int(program.ask("spawn()"))
        assert program.ask(seize % child) == "0"
        assert f"process {program.pid} is tracing it" in refusal(tmp_path, child)


def test_the_channel_has_no_name_and_its_pipes_are_the_owners_alone(tmp_path):
    with running(*OBEYS) as program, recorded(tmp_path, program.pid):
        ours = [each for each in Path(f"/proc/{program.pid}/fd").iterdir() if int(each.name) > 2]
        pipes = [each for each in ours if not os.readlink(each).startswith("/proc/")]
        assert [each.stat().st_mode for each in pipes] == [0o10600] * 2
