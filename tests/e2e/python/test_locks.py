import pytest


@pytest.mark.parametrize("features", ["calls,locks", "samples,locks"])
def test_waits_of_known_length_are_reported_by_lock(python, features):
    profile = python.profile(
        """
        import threading, time
        from support import tell, timed
        plain = threading.Lock()
        reentrant = threading.RLock()
        held = threading.Event()
        def holder():
            with reentrant:
                with plain:
                    held.set()
                    time.sleep(0.2)
                time.sleep(0.2)
        def first():
            with plain: pass
        def second(): reentrant.acquire(timeout=30)
        def third(): threading.Event().wait(0.1)
        def free():
            for _ in range(100):
                with plain: plain.acquire(False)
        threading.Thread(target=holder).start()
        held.wait()
        tell(waits=[timed(function) for function in (first, second, third)])
        free()
        """,
        features,
    )
    rows = profile.rows("select lock, sum(waits), sum(wait_ns) from locks group by 1")
    waits = {lock: (count, length) for lock, count, length in rows}
    names = ["Lock at app.py:3", "RLock at app.py:4", "Event.wait at app.py:15"]
    assert [waits[name] for name in names] == [
        (1, pytest.approx(measured, rel=0.1)) for measured in profile.printed["waits"]
    ]
    assert profile.value("select function from locks where lock = 'Lock at app.py:3'") == "first"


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
