"""A paused recording takes its hooks off, and finds its stacks again when it resumes."""

import pytest


def paths_of_work(profile):
    """By path, the calls of `work`. Frames of libraries are left out."""
    paths, found = {}, {}
    for node, parent, function, file, kind, calls in profile.rows(
        "select n.id, n.parent, f.function, f.file, f.kind, n.calls"
        " from nodes n join functions f on f.id = n.function_id order by n.depth"
    ):
        is_shown = kind == "region" or (str(file).endswith("app.py") and function != "<module>")
        paths[node] = paths.get(parent, []) + [function] * is_shown
        if function == "work" and calls:
            path = "/".join(paths[node])
            found[path] = found.get(path, 0) + calls
    return found


@pytest.mark.also_on("3.14t")
def test_stacks_are_right_after_frames_and_threads_moved_during_a_pause(python):
    profile = python.profile(
        """
        import threading, vmscope
        moved, go_on = threading.Event(), threading.Event()
        def work(): pass
        def waiting(): moved.set(), go_on.wait(), work()
        def other(): waiting()
        def numbers():
            yield work()
            yield work()
            yield work()
        def pausing(): vmscope.pause(), work()
        def resuming(): vmscope.resume(), work()
        def outer():
            with vmscope.region("open"):
                resuming(), work()
            work()
        generator, thread = numbers(), threading.Thread(target=other)
        next(generator), pausing(), next(generator), thread.start(), moved.wait()
        outer(), next(generator), go_on.set(), thread.join()
        """,
        "calls",
    )
    assert paths_of_work(profile) == {
        "numbers/work": 2,
        "outer/open/resuming/work": 1,
        "outer/open/work": 1,
        "outer/work": 1,
        "other/waiting/work": 1,
    }
    assert profile.losses == []


def test_a_task_may_pause_and_another_resume(python):
    profile = python.profile(
        """
        import asyncio, vmscope
        def work(): pass
        async def step(action): action(), work(), await asyncio.sleep(0)
        async def first(): await step(vmscope.pause), await step(int), await step(int)
        async def second(): await step(int), await step(vmscope.resume), await step(int)
        async def main(): await asyncio.gather(first(), second())
        asyncio.run(main()), work()
        """,
        "calls",
    )
    assert paths_of_work(profile) == {"first/step/work": 1, "second/step/work": 2, "work": 1}
    assert profile.losses == []


def test_counts_are_exact_over_many_pauses(python):
    profile = python.profile(
        """
        import vmscope
        def work(): pass
        def once(): work(), vmscope.pause(), work(), vmscope.resume()
        for _ in range(200): once()
        """,
        "calls",
    )
    assert paths_of_work(profile) == {"once/work": 200}
    assert profile.losses == []


def test_the_signal_moves_the_hooks_while_the_main_thread_is_blocked(python):
    profile = python.profile(
        """
        import ctypes, os, signal, sys, threading, time
        def work(): pass
        def is_hooked():
            if hasattr(sys, "monitoring"):
                return sys.monitoring.get_events(4) != 0
            ctypes.pythonapi.PyThreadState_Get.restype = ctypes.POINTER(ctypes.c_void_p)
            return ctypes.pythonapi.PyThreadState_Get()[8] is not None  # c_profilefunc
        def toggle(expected):
            assert is_hooked() != expected
            os.kill(os.getpid(), signal.SIGUSR2)
            while is_hooked() != expected: time.sleep(0.002)
        def other(): work(), toggle(True), work(), toggle(False), work()
        thread = threading.Thread(target=other)
        thread.start(), thread.join()
        """,
        *("calls", "--paused", "--signal", "USR2"),
    )
    assert paths_of_work(profile) == {"other/work": 1}
    assert profile.run.stderr == ""
    assert profile.value("select count(*) from threads") == 2


@pytest.mark.also_on("3.14t")
def test_frees_are_seen_while_paused_and_allocations_are_not(python):
    profile = python.profile(
        """
        import vmscope
        def block(): return bytes(100)
        early = block()
        vmscope.resume()
        kept, dropped = [block() for _ in range(10)], [block() for _ in range(100)]
        vmscope.pause()
        del dropped
        late = [block() for _ in range(1000)]
        vmscope.resume()
        last = block()
        """,
        *("samples,live", "--paused"),
    )
    assert profile.rows(
        "select sum(count) from live where function = 'block'"
        " and bytes / count between 133 and 160"
        " and census = (select id from censuses where reason = 'exit')"
    ) == [(11,)]


@pytest.mark.pythons("3.13+servers")
def test_a_greenlet_that_is_suspended_at_the_resume_is_heard_again(python):
    profile = python.profile(
        """
        import gevent, vmscope
        def work(): pass
        def turn(): gevent.sleep(0), work()
        def first(): vmscope.pause(), turn(), turn(), turn()
        def second(): gevent.sleep(0), vmscope.resume(), turn()
        gevent.joinall([gevent.spawn(first), gevent.spawn(second)]), work()
        """,
        "calls",
    )
    assert paths_of_work(profile) == {"first/turn/work": 2, "second/turn/work": 1, "work": 1}
    assert profile.losses == []
