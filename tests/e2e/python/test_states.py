import pytest


@pytest.mark.statistical
@pytest.mark.parametrize("features", [None, "calls"])
@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_a_wait_for_the_global_lock_is_shown_with_its_holder(python, features):
    profile = python.profile(
        """
        import ctypes, threading, time
        from support import tell, timed
        def victim(): tell(waited=timed(time.sleep, 0.1) - 100_000_000)
        def hog(): ctypes.PyDLL(None).usleep(500_000)
        threads = [threading.Thread(target=f, name=f.__name__) for f in (victim, hog)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        """,
        features,
        # A free-threaded build has the lock too, when it is asked to.
        env={"PYTHON_GIL": "1"},
    )
    waited = profile.states("victim")["global-lock"]
    assert waited == pytest.approx(profile.printed["waited"], rel=0.25)
    # The holder waits too, for a moment, once it has handed the lock over.
    assert profile.states("hog").get("global-lock", 0) < waited / 4
    assert profile.rows(
        "select name from states join threads on threads.id = holder"
        " group by 1 order by sum(time_ns) desc limit 1"
    ) == [("hog",)]


@pytest.mark.statistical
@pytest.mark.parametrize("features", [None, "calls"])
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_contention_is_told_from_other_waits(python, features):
    profile = python.profile(
        """
        import threading, time
        lock, permits, event = threading.Lock(), threading.Semaphore(0), threading.Event()
        def locked_out():
            with lock: pass
        def without_permit(): permits.acquire()
        def waiting_for_news(): event.wait()
        def joining(): threads[0].join()
        def sleeping(): time.sleep(0.3)
        functions = locked_out, without_permit, waiting_for_news, joining
        threads = [threading.Thread(target=function) for function in functions]
        with lock:
            for thread in threads: thread.start()
            sleeping()
        permits.release(), event.set()
        """,
        features,
    )
    for function in ("locked_out", "without_permit"):
        assert profile.states(function)["lock"] > 0.2e9
    for function in ("waiting_for_news", "joining", "sleeping"):
        found = profile.states(function)
        assert found.get("blocked", 0) + found.get("idle", 0) > 0.2e9 and "lock" not in found
