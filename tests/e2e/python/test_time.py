import pytest

both_ways = pytest.mark.parametrize("features", ["calls", "samples"])


@pytest.mark.statistical
@both_ways
def test_a_sleeping_thread_gains_wall_time_and_takes_nothing_from_a_busy_one(python, features):
    profile = python.profile(
        """
        import threading, time
        from support import spin, tell, timed
        times = {}
        def sleeper(): times["slept"] = timed(time.sleep, 0.3)
        def worker(): times["worked"] = spin(0.2)
        threads = [threading.Thread(target=f, name=f.__name__) for f in (sleeper, worker)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        tell(**times)
        """,
        features,
    )
    assert profile.of("sleeper", "total_ns") == pytest.approx(profile.printed["slept"], rel=0.2)
    assert profile.of("sleeper", "total_cpu_ns") < 10e6
    assert profile.of("worker", "total_cpu_ns") == pytest.approx(0.2e9, rel=0.25)


@both_ways
@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_a_thread_has_its_name_and_the_thread_that_started_it(python, features):
    profile = python.profile(
        """
        import threading
        def run(name, target):
            thread = threading.Thread(target=target, name=name)
            thread.start(), thread.join()
        run("child", lambda: run("grandchild", int))
        """,
        features,
    )
    assert profile.rows(
        "select child.name, parent.name from threads child"
        " join threads parent on parent.id = child.parent order by 1"
    ) == [("child", "MainThread"), ("grandchild", "child")]


@pytest.mark.statistical
@both_ways
def test_a_long_native_call_that_holds_the_lock_keeps_its_time(python, features):
    profile = python.profile(
        """
        import time
        from support import spin, tell
        def native(): return sum(range(10_000_000))
        def operator(): return 7 ** 600_000
        def following(): spin(0.02)
        used = {}
        for function in (native, following, operator, following):
            start = time.thread_time_ns()
            function()
            used[function.__name__] = time.thread_time_ns() - start
        tell(**used)
        """,
        features,
    )
    for name in ("native", "operator"):
        expected = pytest.approx(profile.printed[name], rel=0.2, abs=10e6)
        assert profile.of(name, "total_cpu_ns") == expected
    assert profile.of("following", "total_cpu_ns") < 65e6


@pytest.mark.statistical
@pytest.mark.parametrize("features", ["samples", "calls"])
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_samples_split_a_function_by_line(python, features):
    profile = python.profile(
        """
        import time
        from support import tell
        def work():
            start = time.monotonic_ns()
            for n in range(3_000_000): pass
            middle = time.monotonic_ns()

            time.sleep(
                0.15)
            tell(loop=middle - start, sleep=time.monotonic_ns() - middle)
        work()
        """,
        features,
    )
    totals = dict(profile.rows("select site_line, total_ns from lines where function = 'work'"))
    assert set(sorted(totals, key=totals.get)[-2:]) == {5, 8}
    assert totals[8] == pytest.approx(profile.printed["sleep"], rel=0.25)


@pytest.mark.statistical
def test_samples_land_in_short_functions_that_have_no_loop_or_call(python):
    work = "x = x * 3 % 1001; " * 40
    profile = python.profile(
        f"""
        def straight(x):
            {work}
        def generator(x):
            while True:
                {work}
                yield
        def driver():
            running = generator(1)
            for _ in range(150_000): straight(1), next(running)
        driver()
        """,
        "samples",
    )
    # The true shares are about 48%, 48% and 4%.
    total = profile.of("driver", "total_cpu_ns")
    assert profile.of("straight", "self_cpu_ns") > 0.25 * total
    assert profile.of("generator", "self_cpu_ns") > 0.25 * total
    assert profile.of("driver", "self_cpu_ns") < 0.2 * total


def test_short_steps_of_coroutines_keep_all_their_callers(python):
    profile = python.profile(
        f"""
        import asyncio
        async def step(x):
            {"x = x * 3 % 1001; " * 80}
            await asyncio.sleep(0)
        async def task():
            for _ in range(200): await step(1)
        async def main(): await asyncio.gather(*(task() for _ in range(300)))
        def serve(): asyncio.run(main())
        serve()
        """,
        "samples",
    )
    own = profile.of("step", "self_cpu_ns")
    below_serve = profile.value(
        "with recursive below as ("
        " select nodes.* from nodes join functions on functions.id = function_id"
        " where function = 'serve'"
        " union all select nodes.* from nodes join below on nodes.parent = below.id)"
        " select sum(below.self_cpu_ns) from below join functions on functions.id = function_id"
        " where function = 'step'"
    )
    assert below_serve == own > 0
    assert set(profile.callers("step")) == {"task"}
    assert profile.of("(truncated)", "total_ns") is None


@pytest.mark.statistical
@pytest.mark.pythons("3.12", "3.13", "3.15")
def test_the_hooks_cost_is_taken_out_of_small_functions(python):
    profile = python.profile(
        """
        def tiny(): pass
        def chatty():
            for _ in range(1_500_000): tiny()
        chatty()
        """,
        "calls",
    )
    raw = profile.of("chatty", "raw_self_ns") + profile.of("tiny", "raw_self_ns")
    assert profile.of("chatty", "total_cpu_ns") < 0.8 * raw
    assert profile.of("(profiler)", "self_ns") > 0


@pytest.mark.statistical
def test_weights_stay_right_when_a_sample_takes_longer_than_the_interval(python):
    profile = python.profile(
        """
        import sys
        from support import spin, tell
        sys.setrecursionlimit(20_000)
        def dive(n): return dive(n - 1) if n else spin(0.25)
        dive(15_000)
        """,
        "samples",
        "--rate",
        "10000",
    )
    assert profile.of("spin", "total_cpu_ns") == pytest.approx(0.25e9, rel=0.3)


@pytest.mark.statistical
@both_ways
def test_time_in_a_collection_and_its_finalisers_leaves_the_running_function(python, features):
    profile = python.profile(
        """
        import gc
        from support import spin
        class Slow:
            def __del__(self): spin(0.1)
        def innocent():
            cycle = Slow()
            cycle.self = cycle
            del cycle
            gc.collect()
        innocent()
        """,
        features + ",gc",
    )
    assert profile.of("(gc)", "total_ns") > 0.08e9
    assert profile.of("innocent", "self_ns") < 0.3 * profile.of("(gc)", "total_ns")


@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_sampling_survives_threads_generators_and_code_that_come_and_go(python):
    profile = python.profile(
        """
        import threading, time
        def churn():
            for n in range(20):
                space = {}
                exec(f"def deep{n}(n): return sum(deep{n}(n - 1) for _ in [0]) if n else 0", space)
                space[f"deep{n}"](100)
                space.clear()
        end = time.process_time() + 0.5
        while time.process_time() < end:
            threads = [threading.Thread(target=churn) for _ in range(3)]
            for thread in threads: thread.start()
            for thread in threads: thread.join()
        """,
        "samples",
        "--rate",
        "10000",
    )
    names = profile.rows("select function from functions where file = '<string>'")
    real = {"<module>"} | {
        f"deep{n}{end}" for n in range(20) for end in ("", ".<locals>.<genexpr>")
    }
    assert names and {name for (name,) in names} <= real


def test_no_system_call_is_cut_short(python):
    profile = python.profile("""
        import ctypes
        from support import spin, tell
        libc = ctypes.CDLL(None)
        results = set()
        for _ in range(20):
            spin(0.002)
            results |= {libc.usleep(4000), libc.poll(None, 0, 4)}
        tell(results=list(results))
    """)
    assert profile.printed["results"] == [0]


C_THREAD = """
    import ctypes
    from support import spin
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    def visited(): spin(0.1)
    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
    def foreign(_): visited()
    libc.pthread_create(ctypes.byref(thread), None, foreign, None)
    libc.pthread_join(thread, None)
"""


@pytest.mark.also_on("3.14t")
def test_a_thread_started_from_c_is_one_thread_from_its_first_call(python):
    profile = python.profile(C_THREAD, "calls")
    assert profile.value("select count(*) from threads where os_thread is not null") == 2
    assert (profile.of("foreign"), profile.callers("visited")) == (1, {"foreign": 1})


@pytest.mark.statistical
def test_a_thread_started_from_c_is_sampled_while_the_main_thread_waits(python):
    assert python.profile(C_THREAD).of("visited", "total_cpu_ns") == pytest.approx(0.1e9, rel=0.2)


@pytest.mark.also_on("3.14t")
def test_a_thread_ends_even_while_the_program_holds_every_object(python):
    profile = python.profile("""
        import gc, threading
        go = threading.Event()
        thread = threading.Thread(target=go.wait, name="brief")
        thread.start()
        everything = gc.get_objects()
        go.set(), thread.join()
        from support import tell
        values = [each.get("vmscope.thread") for each in everything if type(each) is dict]
        tell(held=any(type(value).__name__ == "PyCapsule" for value in values))
    """)
    assert profile.printed == {"held": False}
