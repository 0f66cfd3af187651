from collections import Counter

import pytest

PROGRAM = """
    import gc, threading, vmscope
    class Point: __slots__ = ()
    def leaf(a, *rest, **named): return Point()
    def numbers():
        for n in range(3): yield n
    def fail(): raise KeyError
    def main():
        for n in numbers(): leaf(n, 1, 2, x=3)
        try: fail()
        except KeyError: vmscope.mark("caught")
        vmscope.trace(False)
        leaf(0)
        vmscope.trace(True)
        gc.collect()
        thread = threading.Thread(target=leaf, args=[1])
        thread.start(), thread.join()
    vmscope.resume()
    main()
    vmscope.pause()
"""


@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_the_trace_holds_each_kind_of_event_that_python_gives(python):
    profile = python.profile(PROGRAM, "trace,alloc", "--paused")
    events = profile.rows("select kind, function, detail from events order by time_ns")
    kinds = Counter((kind, function) for kind, function, _ in events)
    assert (kinds["call", "leaf"], profile.of("leaf")) == (4, 5)
    assert kinds["call", "numbers"] == 1
    assert (kinds["unwind", "fail"], kinds["return", "fail"]) == (1, 0)
    assert kinds["capture", "numbers"] == kinds["reenter", "numbers"] == 3
    assert kinds["backward-jump", "numbers"] == (3 if python.since("3.13") else 0)
    assert {
        ("call", "leaf", "4 arguments"),
        ("failure", "fail", "KeyError" if python.since("3.12") else None),
        ("mark", "main", "caught"),
    } <= set(events)
    assert {"alloc", "death", "gc-begin", "gc-end", "run-start", "run-end"} <= {
        kind for kind, _ in kinds
    }
    assert profile.losses == []


def test_replaying_the_trace_gives_the_recorded_calls(python):
    profile = python.profile(
        """
        import library_work, vmscope
        vmscope.resume()
        library_work.work()
        vmscope.pause()
        """,
        "trace",
        "--paused",
    )
    traced = profile.rows("select function, count(*) from events where kind = 'call' group by 1")
    assert dict(traced) == {name: calls for name, calls in profile.calls().items() if calls}
    assert profile.losses == []
