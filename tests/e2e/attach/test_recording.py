"""What `vmscope attach` records."""

import signal

import pytest
from attaching import (
    PROGRAMS,
    attached,
    await_start,
    recorded,
    running,
    status_of,
    traces_in,
    under_load,
    wait_until,
    wait_until_left_alone,
)
from harness import PYTHONS, RUBIES, Profile, vmscope

PYTHON, RUBY = [PYTHONS["3.15"], "-Werror"], [RUBIES["4.0"], "-w"]
OBEYING = {
    "python-3.11": [PYTHONS["3.11"], PROGRAMS / "obeys.py"],
    "python-3.15": [*PYTHON, PROGRAMS / "obeys.py"],
    "ruby-3.1": [RUBIES["3.1"], "-w", PROGRAMS / "obeys.rb"],
    "ruby-4.0": [*RUBY, PROGRAMS / "obeys.rb"],
}
# Python 3.11 has no types, and counts an object's attributes as another.
LEAKED_AT_THE_END = """select sum(count) from live
    where function like '%leak%' and census = (select max(census) from live)"""


def calls_of_counted(profile):
    return profile.value("select sum(calls) from functions where function like '%counted'")


@pytest.mark.statistical
@pytest.mark.parametrize(
    "command", [[*PYTHON, "server.py"], [*RUBY, "server.rb"]], ids=["py", "rb"]
)
def test_the_summary_of_a_server_has_its_planted_function_and_its_old_threads(tmp_path, command):
    with (
        running(*command[:-1], PROGRAMS / command[-1]) as server,
        under_load(int(server.greeting), b"199990000") as load,
        recorded(tmp_path, server.pid) as profile,
    ):
        load.await_replies(200)
    assert load.failures == []
    assert profile.value("select function from functions order by self_cpu_ns desc limit 1") in (
        "planted",
        "Object#planted",
    )
    assert "planted" in profile.summary
    names = [name for (name,) in profile.rows("select name from threads where os_thread")]
    assert len(names) == (6 if command[-1] == "server.py" else 5)
    assert {"server 0", "server 1", "server 2"} <= set(names)


@pytest.mark.parametrize("runtime", OBEYING)
def test_each_attach_counts_its_own_calls_and_finds_its_own_leak(tmp_path, runtime):
    with running(*OBEYING[runtime]) as program:
        handlers = status_of(program.pid, "SigCgt")[-7:]
        for calls in (1234, 567):
            program.ask("count(100)")
            with recorded(tmp_path, program.pid, "--record", "calls,live") as profile:
                program.ask(f"count({calls})")
                program.ask("leak(5000)")
            assert calls_of_counted(profile) == calls
            assert 5000 <= profile.value(LEAKED_AT_THE_END) < 10_100
            wait_until_left_alone(program.pid)
        assert status_of(program.pid, "SigCgt")[-7:] == handlers


def test_workers_are_recorded_whenever_and_however_they_start(tmp_path):
    with running(*OBEYING["python-3.15"]) as program:
        modules = program.ask("'vmscope' in sys.modules, sys.path")
        earlier = int(program.ask("fork()"))
        with attached(tmp_path, program.pid, "--record", "calls") as profile:
            await_start(profile, program.pid, earlier)
            program.ask("tell()")
            # With -Werror, this fails if Python sees a thread of ours.
            later = int(program.ask("fork()"))
            program.ask("tell(), tell()")
            spawned = int(program.ask("spawn()"))
            await_start(profile, program.pid, earlier, later, spawned)
        assert "and 1 worker." in profile.summary
        assert calls_of_counted(profile) == 21
        pids = {program.pid, earlier, later, spawned}
        assert {pid for (pid,) in profile.rows("select pid from processes")} == pids
        for pid in pids:
            wait_until_left_alone(pid)
        assert program.ask("'vmscope' in sys.modules, sys.path") == modules


def test_the_main_thread_of_a_ruby_that_was_forked_earlier_is_sampled(tmp_path):
    with running(*OBEYING["ruby-3.1"]) as program:
        child = program.ask("fork { Thread.new { loop { sleep 0.002 } } && sleep }")
        wait_until(lambda: status_of(child, "Threads") == "2", "the child has its thread")
        with recorded(tmp_path, child) as profile:
            pass
        assert "on 2 threads" in " ".join(profile.summary.split())
        assert "could not be interrupted" not in profile.summary


def test_the_duration_or_the_end_of_the_process_ends_the_command(tmp_path):
    with running(*OBEYING["python-3.15"]) as program:
        result = vmscope("attach", program.pid, "--duration", "0.1", cwd=tmp_path)
        assert "Wrote vmscope.vms" in result.stderr
        assert Profile(tmp_path / "vmscope.vms").value("select count(*) from processes") == 1
        with recorded(tmp_path, program.pid, "--record", "calls") as profile:
            program.ask("count(3), sys.exit(5)")
            assert program.process.wait() == 5
            assert profile.command.wait() == 0
        assert calls_of_counted(profile) == 3


def test_the_signal_goes_to_the_command_and_resumes_the_process(tmp_path):
    options = ["--record", "calls", "--paused", "--signal", "USR1", "--flush", "0.02"]
    with running(*OBEYING["python-3.15"]) as program:
        with recorded(tmp_path, program.pid, *options) as profile:
            program.ask("count(1001)")
            assert not int(status_of(program.pid, "SigCgt"), 16) >> (signal.SIGUSR1 - 1) & 1
            profile.command.send_signal(signal.SIGUSR1)
            wait_until(lambda: program.ask("count(1)") and calls_of_counted(profile), "it resumes")
        assert calls_of_counted(profile) < 1000


def test_a_ruby_that_falls_idle_gives_its_profile_and_is_let_go_when_it_wakes(tmp_path):
    with running(*OBEYING["ruby-3.1"], "idle") as program:
        with attached(tmp_path, program.pid, "--record", "calls") as profile:
            wait_until(lambda: program.ask("defined?(VMScope)"), "Ruby has run the job")
            program.ask("count(12)")
        assert calls_of_counted(profile) == 12
        wait_until(lambda: program.ask("1") and not traces_in(program.pid), "the hooks are out")


@pytest.mark.parametrize("runtime", ["python-3.11", "ruby-3.1"])
def test_a_container_that_sees_none_of_our_files_is_recorded(tmp_path, runtime):
    root = tmp_path / "root"
    root.mkdir()
    interpreter, *_, script = OBEYING[runtime]
    build_container = f"""
        mount -t tmpfs none {root} && cd {root} && mkdir usr proc dev && cp {script} . &&
        mount --rbind /usr usr && mount --rbind /dev dev && mount -t proc none proc &&
        ln -s usr/lib usr/lib64 . && mount -o remount,bind,ro {root} &&
        exec unshare --root=. {interpreter} /{script.name}"""
    with running("unshare", "-Urmnpf", "sh", "-c", build_container) as program:
        refusal = vmscope("attach", program.pid, cwd=tmp_path, status=1).stderr
        pid = int(refusal.partition("Its descendant ")[2].split()[0])
        for _ in range(2):
            with recorded(tmp_path, pid, "--record", "calls") as profile:
                program.ask("count(42)")
            assert calls_of_counted(profile) == 42
            assert profile.value("select pid from processes") == 1
        with open(f"/proc/{pid}/maps") as maps:
            assert sum("r-xp" in line and "memfd:vmscope" in line for line in maps) == 2
