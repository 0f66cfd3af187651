import pytest

both_ways = pytest.mark.parametrize("features", ["calls,locks", "samples,locks"])
NAMES = ["Lock at app.py:3", "RLock at app.py:4", "Event.wait at app.py:15"]


def three_waits(python, features):
    return python.profile(
        """
        import sys, threading, time
        from support import tell, timed
        plain = threading.Lock()
        reentrant = threading.RLock()
        held = threading.Event()
        def holder():
            with reentrant:
                with plain:
                    held.set()
                    keep_waiting(first)
                keep_waiting(second)
        def first():
            with plain: pass
        def second(): reentrant.acquire(timeout=30)
        def third(): threading.Event().wait(0.1)
        def free():
            for _ in range(100):
                with plain: plain.acquire(False)
        def keep_waiting(function, main=threading.get_ident()):
            while sys._current_frames()[main].f_code is not function.__code__: time.sleep(0.005)
            time.sleep(0.2)
        threading.Thread(target=holder).start()
        held.wait()
        tell(waits=[timed(function) for function in (first, second, third)])
        free()
        """,
        features,
    )


@pytest.mark.statistical
@both_ways
def test_waits_of_known_length_are_reported_by_lock(python, features):
    profile = three_waits(python, features)
    lengths = dict(profile.rows("select lock, sum(wait_ns) from locks group by 1"))
    assert [lengths[name] for name in NAMES] == pytest.approx(profile.printed["waits"], rel=0.1)


@both_ways
@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_each_wait_is_counted_once_under_its_function(python, features):
    profile = three_waits(python, features)
    counts = dict(profile.rows("select lock, sum(waits) from locks group by 1"))
    assert [counts[name] for name in NAMES] == [1, 1, 1]
    assert profile.value("select function from locks where lock = 'Lock at app.py:3'") == "first"


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_locks_take_and_refuse_the_same_arguments_as_usual(python):
    script = python.script("""
        import threading
        cases = [(), (0,), (True, 0), (True, 0.001), (False, 1), (1, -2), (True, 1e30), ("x",),
                 (True, "x"), (True, float("nan")), (1, 2, 3), (2**80,), (True, 10**400)]
        for make in (threading.Lock, threading.RLock):
            for arguments in cases:
                try: print(make().acquire(*arguments))
                except Exception as error: print(repr(error))
            try: make().acquire(wrong=1)
            except TypeError as error: print(error)
    """)
    assert python.record([script], "--record", "locks").run.stdout == python.run(script).stdout
