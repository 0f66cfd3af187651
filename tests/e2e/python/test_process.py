import signal

import pytest

ENDINGS = {
    "return": ("pass", 0),
    "uncaught error": ("{}['missing']", 1),
    "explicit exit": ("sys.exit(3)", 3),
    "Ctrl-C": ("os.kill(os.getpid(), 2); time.sleep(30)", -signal.SIGINT),
    "_exit": ("os._exit(4)", 4),
    "exec": ("os.execv('/bin/sh', ['sh', '-c', 'sleep 0.05; echo replaced'])", 0),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_output_and_status_are_those_of_the_unprofiled_run(python, ending):
    statement, status = ENDINGS[ending]
    script = python.script(f"""
        import os, sys, time
        def last():
            print("out", flush=True)
            {statement}
        last()
    """)
    plain = python.run(script, status=status)
    profile = python.record([script], "--record", "calls,samples,live,gc,locks", status=status)
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert profile.of("last") == 1


@pytest.mark.parametrize("name", ["SIGTERM", "SIGSEGV", "SIGKILL"])
def test_a_killed_process_leaves_a_profile(python, name):
    number = signal.Signals[name]
    profile = python.profile(
        f"""
        import os, resource, time
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        def early(): pass
        early()
        while b"early" not in open("profile.vms", "rb").read(): time.sleep(0.02)
        time.sleep(0.1)
        os.kill(os.getpid(), {int(number)})
        """,
        "calls",
        "--flush",
        "0.05",
        status=-number,
    )
    assert profile.of("early") == 1
    assert profile.value("select ended_cleanly from processes") == (name == "SIGTERM")


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_workers_are_recorded_and_main_classes_pickle(python, method):
    profile = python.profile(
        f"""
        import multiprocessing
        class Job:
            def run(self): pass
        def work(job):
            for _ in range(100): job.run()
        if __name__ == "__main__":
            Job().run()
            worker = multiprocessing.get_context("{method}").Process(target=work, args=[Job()])
            worker.start(), worker.join()
            assert worker.exitcode == 0
        """,
        "calls",
    )
    assert profile.callers("Job.run") == {"<module>": 1, "work": 100}
    assert profile.run.stderr == ""


def test_a_signal_resumes_a_paused_recording(python):
    profile = python.profile(
        """
        import os, signal, time, vmscope
        def early(): pass
        def late(): pass
        early()
        os.kill(os.getpid(), signal.SIGUSR2)
        while not any(result.function == "late" for result in vmscope.results()):
            late(), time.sleep(0.005)
        """,
        "calls",
        "--paused",
        "--signal",
        "USR2",
    )
    assert profile.callers("late") == {"<module>": 1}
    assert not profile.of("early")


def test_a_subprocess_is_a_child_in_the_profile(python):
    profile = python.profile(
        """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "def child(): pass\\nchild()"], check=True)
        subprocess.run(["true"], check=True, preexec_fn=lambda: None)
        """,
        "calls",
    )
    assert profile.of("child") == 1
    assert (
        profile.value(
            "select count(*) from processes where command like '%child()%' and parent is not null"
        )
        == 1
    )


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_fork_gives_no_warning_about_threads(python):
    profile = python.profile("""
        import os, warnings
        warnings.simplefilter("always")
        for _ in range(20):
            os.fork() or os._exit(0)
            os.wait()
    """)
    assert profile.run.stderr == ""


@pytest.mark.statistical
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
def test_both_sides_of_a_fork_are_sampled(python, fork):
    profile = python.profile(f"""
        import ctypes, os
        from support import spin
        def in_child(): spin(0.1)
        def in_parent(): spin(0.1)
        if not {fork}(): in_child(), os._exit(0)
        os.wait(), in_parent()
    """)
    for name in ("in_child", "in_parent"):
        assert profile.of(name, "total_cpu_ns") == pytest.approx(0.1e9, rel=0.3)


@pytest.mark.also_on("3.14t")
def test_fork_in_a_threaded_program_counts_nothing_twice(python):
    profile = python.profile(
        """
        import os, threading, warnings
        warnings.simplefilter("ignore")
        running = True
        def busy():
            while running: exec("(lambda: [])()")
        def before(): pass
        def in_child(): pass
        def forker():
            for _ in range(8):
                before()
                child = os.fork()
                if not child:
                    in_child()
                    os._exit(0)
                assert os.waitpid(child, 0)[1] == 0
        threads = [threading.Thread(target=f) for f in (busy, forker, forker)]
        for thread in threads: thread.start()
        for thread in threads[1:]: thread.join()
        running = False
        """,
        "calls,samples,live,gc,locks",
    )
    assert profile.run.stderr == ""
    assert profile.callers("before") == profile.callers("in_child") == {"forker": 16}
    assert profile.value("select sum(ended_cleanly) from processes") == 17


def test_changing_directory_and_closing_descriptors_misplaces_nothing(python):
    profile = python.profile(
        """
        import os
        os.mkdir("elsewhere"), os.chdir("elsewhere")
        os.closerange(3, 4096)
        files = [open(f"file{n}", "w") for n in range(10)]
        def late(): pass
        late()
        """,
        "calls",
    )
    assert profile.of("late") == 1
    assert [path.stat().st_size for path in (python.folder / "elsewhere").iterdir()] == [0] * 10


def test_the_program_finishes_when_the_profile_cannot_grow(python):
    profile = python.profile("""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print("finished")
    """)
    assert profile.run.stdout == "finished\n"
    assert "vmscope" in profile.run.stderr and "File too large" in profile.run.stderr


def test_daemon_threads_and_cleared_exit_handlers_end_quietly(python):
    profile = python.profile(
        """
        import atexit, threading
        def forever():
            while True: [str(n) for n in range(10)]
        def recorded(): pass
        class Late:
            def __del__(self): [object() for _ in range(10)]
        late = Late()
        threading.Thread(target=forever, daemon=True).start()
        recorded()
        atexit._clear()
        """,
        "calls,samples,live,gc,jit,types,locks",
    )
    assert profile.run.stderr == ""
    assert profile.of("recorded") == 1


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_that_their_pool_terminates_lose_nothing(python, method):
    profile = python.profile(
        f"""
        import multiprocessing
        def work(n): return n
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(2) as pool: pool.map(work, range(40))
        """,
        "calls",
    )
    assert (profile.of("work"), profile.run.stderr) == (40, "")


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_built_in_functions_are_found_in_sets_and_equal_their_aliases(python):
    script = python.script("""
        import _thread, os
        for known in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            print(all(function in known for function in list(known)))
        lock = _thread.allocate_lock()
        print(lock.acquire == lock.acquire_lock, _thread.start_new == _thread.start_new_thread)
    """)
    assert python.record([script]).run.stdout == python.run(script).stdout
