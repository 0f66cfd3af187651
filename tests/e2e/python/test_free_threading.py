"""What only a build without the global lock can show. Other files run some of their tests on it."""

import pytest

pytestmark = pytest.mark.pythons("3.14t")

THREADS, ROUNDS = 6, 8
PARALLEL = f"""
    import gc, sys, parallel_work
    from support import tell
    for thread in parallel_work.start({THREADS}, lambda: range({ROUNDS})): thread.join()
    gc.collect()
    tell(has_lock=sys._is_gil_enabled())
"""


@pytest.mark.parametrize(
    "features", ["samples,live,gc,locks,types,jit,native", "calls,live,gc,locks,types,trace"]
)
def test_parallel_threads_are_counted_exactly_and_the_lock_stays_off(python, features):
    profile = python.profile(PARALLEL, features, "--holders")
    rounds = THREADS * ROUNDS
    parcels = 50 * rounds
    assert (profile.printed, profile.run.stderr) == ({"has_lock": False}, "")
    assert profile.value("select sum(count) from allocations where type like '%.Parcel'") == parcels
    assert not profile.rows(
        "select live.count from live join censuses on censuses.id = census"
        " where reason = 'exit' and type like '%.Parcel'"
    )
    assert profile.rows(
        "select type, count from site_types join sites on sites.id = site"
        " where function = 'pack' order by 1"
    ) == [("int", parcels // 2), ("str", parcels // 2)]
    assert profile.region("request", "count") == profile.region("generator", "count") == rounds
    assert profile.rows(
        "select parent.name, count(*) from threads"
        " join threads parent on parent.id = threads.parent group by 1 order by 1"
    ) == [("MainThread", THREADS), *((f"w{n}", ROUNDS) for n in range(THREADS))]
    if "calls" in features:
        assert profile.callers("pack") == {"post": parcels}
        assert (profile.of("Plugin.run"), profile.of("pause")) == (rounds, 2 * rounds)
        assert "switched stacks" not in profile.notes


def test_recordings_start_and_stop_from_two_threads_while_others_work(python):
    profile = python.with_module("""
        import itertools, sys, threading, parallel_work, vmscope
        from support import tell
        done, seen = threading.Event(), set()
        rounds = lambda: itertools.takewhile(lambda _: not done.is_set(), itertools.count())
        def record(features):
            for _ in range(4):
                try: vmscope.start(record=features, holders="live" in features)
                except vmscope.Error: continue
                parallel_work.post()
                seen.update(result.function for result in vmscope.results())
                vmscope.stop()
        workers = parallel_work.start(4, rounds)
        rival = threading.Thread(target=record, args=["samples,live,jit,types"])
        rival.start(), record("calls,alloc,trace"), rival.join(), record("calls")
        done.set()
        for thread in workers: thread.join()
        tell(has_lock=sys._is_gil_enabled(), saw_calls="pack" in seen)
    """)
    assert (profile.printed, profile.run.stderr) == ({"has_lock": False, "saw_calls": True}, "")


@pytest.mark.statistical
def test_a_threads_own_bytecode_gives_lines_callees_and_specialisations(python):
    profile = python.profile(
        """
        import hashlib, threading, time
        def hot(data=bytes(300_000)):
            total, end = 0, time.thread_time() + 0.2
            while time.thread_time() < end:
                for n in range(10_000): total = total + n
                hashlib.md5(data)
        thread = threading.Thread(target=hot)
        thread.start(), thread.join()
        """,
        "samples,jit",
    )
    lines = dict(profile.rows("select site_line, total_cpu_ns from lines where function = 'hot'"))
    assert min(lines[5], lines[6]) > 0.03e9 and lines[5] + lines[6] > 0.17e9
    assert profile.of("_hashlib.openssl_md5", "self_cpu_ns") > 0.8 * lines[6]
    assert (5, "BINARY_OP_ADD_INT") in profile.rows(
        "select site_line, reason from compilations where function = 'hot'"
    )


@pytest.mark.statistical
def test_waits_for_the_collector_and_for_an_objects_lock_are_told_from_others(python):
    profile = python.profile("""
        import _thread, ctypes, gc, threading
        from support import timed
        without_a_safe_point = ctypes.PyDLL(None).usleep
        items, done, paused_ns = [1], threading.Event(), 0
        def stopped():
            while not done.is_set(): pass
        def asleep(): done.wait()
        def delaying():
            while not done.is_set(): without_a_safe_point(150_000)
        def locked_out(): items.append(2)
        def key(item): _thread.start_new_thread(locked_out, ()), without_a_safe_point(300_000)
        gc.disable()
        for f in (stopped, asleep, delaying): threading.Thread(target=f).start()
        while paused_ns < 0.5e9: paused_ns += timed(gc.collect)
        done.set()
        try: items.sort(key=key)
        except ValueError: pass
    """)
    assert (
        profile.value(
            "select sum(edges.total_ns) from edges join functions caller on caller.id = caller_id"
            " join functions callee on callee.id = callee_id"
            " where callee.function = '(gc)' and caller.function in ('stopped', 'Event.is_set')"
        )
        > 0.1e9
    )
    assert "Condition.wait" not in profile.callers("(gc)")
    assert profile.states("locked_out").get("lock", 0) > 0.1e9


def test_what_a_native_thread_frees_without_running_python_is_no_leak(python):
    profile = python.profile(
        """
        import ctypes, threading
        class Dropped: pass
        class Kept: pass
        dropped, kept = [], []
        def fill():
            for _ in range(100): dropped.append(Dropped()), kept.append(Kept())
        maker = threading.Thread(target=fill)
        maker.start(), maker.join()
        libc, native = ctypes.CDLL(None), ctypes.c_ulong()
        clear = ctypes.CFUNCTYPE(None)(dropped.clear)
        libc.pthread_create(ctypes.byref(native), None, clear, None)
        libc.pthread_join(native, None)
        """,
        "samples,live",
    )
    assert profile.rows(
        "select type, sum(live.count) from live join censuses on censuses.id = census"
        " where reason = 'exit' and type in ('Dropped', 'Kept') group by 1"
    ) == [("Kept", 100)]


def test_the_heaps_size_is_unavailable(python):
    profile = python.profile("import time; time.sleep(0.1)")
    assert profile.rows("select distinct heap_bytes from timeline") == [(None,)]
