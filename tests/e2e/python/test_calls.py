import pstats

import pytest


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_call_counts_agree_with_cprofile_on_the_standard_library(python):
    script = python.script("""
        import sys, cProfile, library_work
        library_work.work()
        if sys.argv[1:]:
            cProfile.run("library_work.work()", sys.argv[1])
        else:
            import vmscope
            vmscope.resume()
            library_work.work()
            vmscope.pause()
    """)
    python.run(script, "cprofile.out")
    ours = python.record([script], "--record", "calls", "--paused")
    counted = {
        (file, line, name.rpartition(".")[2]): calls
        for file, line, name, calls in ours.rows(
            "select file, line, function, calls from functions where kind = 'script'"
        )
    }
    stats = pstats.Stats(str(python.folder / "cprofile.out")).stats
    # cProfile counts each resumption of a generator, so its count is higher for those alone.
    generators = {"<genexpr>", "iter_fields", "unified_diff", "get_grouped_opcodes"}
    generators |= {"block", "delimit", "buffered", "_iter_indented_subactions", "iter_child_nodes"}
    expected = {
        key: calls
        for key, (_, calls, *_) in stats.items()
        if key[0].endswith(".py") and key[2] not in generators
    }
    assert len(expected) > 100
    assert {key: counted.get(key) for key in expected} == expected
    assert ours.losses == []


@pytest.mark.statistical(only_bounds=True)
def test_recursion_is_counted_exactly_and_timed_once(python):
    profile = python.profile(
        """
        from support import tell, timed
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        def even(n): return n == 0 or odd(n - 1)
        def odd(n): return n != 0 and even(n - 1)
        def main():
            fib(22)
            for _ in range(100): even(200)
        main()
        """,
        "calls",
    )
    calls = profile.calls()
    assert (calls["fib"], calls["even"], calls["odd"]) == (57313, 10100, 10000)
    longest = profile.value("select max(total_ns) from functions where kind = 'script'")
    assert 0 < longest <= profile.value("select duration_ns from processes")


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_functions_have_qualified_names(python):
    profile = python.profile(
        """
        import time
        class Stack(list):
            def push(self, item): self.append(item)
            class Inner:
                @staticmethod
                def make(): return lambda: dict.fromkeys("a")
        Stack().push(len("x"))
        Stack.Inner.make()()
        time.sleep(0)
        """,
        "calls",
    )
    assert profile.callers("list.append")["Stack.push"] == 1
    assert profile.callers("dict.fromkeys") == {"Stack.Inner.make.<locals>.<lambda>": 1}
    assert profile.callers("len")["<module>"] == 1
    assert profile.rows("select kind, calls from functions where function = 'time.sleep'") == [
        ("native", 1)
    ]


@pytest.mark.pythons("3.12", "3.15")
def test_classes_and_callable_objects_written_in_c_are_frames(python):
    profile = python.profile(
        """
        from _functools import partial
        class Point: pass
        def target(): return frozenset("ab"), Point()
        partial(target)()
        """,
        "calls",
    )
    assert profile.callers("target") == {"functools.partial.__call__": 1}
    assert profile.callers("frozenset") == {"target": 1}
    assert profile.of("Point") == 1, "only the class body"


@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_calls_after_an_exception_have_the_right_parent(python):
    profile = python.profile(
        """
        def fail(n):
            if n == 0: raise KeyError
            sorted([n - 1], key=fail) if n % 2 else fail(n - 1)
        def endless(): endless()
        def after(): pass
        def catcher():
            for attempt in (lambda: fail(40), endless, lambda: int("x"), lambda: len(1)):
                try: attempt()
                except Exception: after()
        for _ in range(20): catcher()
        """,
        "calls",
    )
    assert profile.callers("after") == {"catcher": 80}
    assert profile.callers("catcher") == {"<module>": 20}
    assert profile.of("fail") == 20 * 41
    assert profile.losses == []


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_a_generator_is_one_call_and_gains_no_time_while_suspended(python):
    profile = python.profile(
        """
        import time
        def leaf(): pass
        def inner():
            while True:
                try: yield leaf()
                except KeyError: pass
        def outer(): yield from inner()
        def dropped(): yield
        running, waiting = outer(), dropped()
        for _ in range(1000): next(running)
        running.throw(KeyError)
        next(waiting)
        time.sleep(0.1)
        running.close()
        del waiting
        """,
        "calls",
    )
    calls = profile.calls()
    assert (calls["outer"], calls["inner"], calls["dropped"]) == (1, 1, 1)
    assert profile.callers("leaf") == {"inner": 1001}
    assert profile.of("dropped", "total_ns") < 30e6
    assert profile.losses == []


def test_a_million_short_generators_keep_memory_flat(python):
    profile = python.profile(
        """
        from support import resident_kb, tell
        def short(): yield
        def churn(count):
            for _ in range(count):
                for _ in short(): break
        churn(50_000)
        before = resident_kb()
        churn(950_000)
        tell(growth=resident_kb() - before)
        """,
        "calls",
    )
    assert profile.printed["growth"] < 3000
    assert profile.rows(
        "select nodes.calls from nodes join functions on functions.id = function_id"
        " where function = 'short'"
    ) == [(1_000_000,)]


def test_asyncio_tasks_are_one_call_each(python):
    profile = python.profile(
        """
        import asyncio, vmscope
        def step(): pass
        async def job():
            with vmscope.region("job body"):
                for _ in range(5):
                    await asyncio.sleep(0.01)
                    step()
        async def main(): await asyncio.gather(*(job() for _ in range(10)))
        asyncio.run(main())
        """,
        "calls",
    )
    assert (profile.of("main"), profile.of("job"), profile.of("job body")) == (1, 10, 10)
    assert profile.callers("step") == {"job body": 50}
    assert profile.losses == []


@pytest.mark.pythons("3.11")
def test_each_greenlet_keeps_its_own_stack(python):
    profile = python.profile(
        """
        from greenlet import greenlet
        def in_ping(): pass
        def in_pong(): pass
        def ping():
            for _ in range(100): second.switch(), in_ping()
        def pong():
            while True: first.switch(), in_pong()
        first, second = greenlet(ping), greenlet(pong)
        first.switch()
        in_ping()
        """,
        "calls,samples,live",
    )
    assert profile.callers("in_ping") == {"ping": 100, "<module>": 1}
    assert profile.callers("in_pong") == {"pong": 99}
    assert profile.losses == []


def test_closures_are_one_function_and_namesakes_are_two(python):
    profile = python.profile(
        """
        def make(n):
            def closure(): return n
            return closure
        for n in range(10_000): make(n)()
        def twin(): pass
        twin()
        def twin(): pass
        twin(), twin()
        """,
        "calls",
    )
    assert profile.rows(
        "select function, line, calls from functions"
        " where function = 'twin' or function like '%.closure' order by line"
    ) == [("make.<locals>.closure", 2, 10000), ("twin", 5, 1), ("twin", 7, 2)]


@pytest.mark.also_on("3.14t")
def test_new_code_and_classes_at_an_old_address_keep_their_own_names(python):
    profile = python.profile(
        """
        import gc
        from support import tell
        addresses = set()
        def take(value): pass
        for n in range(100):
            space = {}
            exec(f"def f{n:02}(): pass", space)
            addresses.add(id(space[f"f{n:02}"].__code__))
            for _ in range(n + 1): space[f"f{n:02}"]()
            take(type("Early" if n < 40 else "Late", (), {})())
            space.clear()
            gc.collect(0)
        tell(addresses=len(addresses))
        """,
        "calls,types",
    )
    assert profile.printed["addresses"] < 50
    calls = profile.calls()
    assert [calls[f"f{n:02}"] for n in range(100)] == list(range(1, 101))
    assert (
        profile.rows("select state, observations from sites where function = 'take'")[0][1] == 100
    )


def test_methods_made_at_run_time_and_source_run_again_add_up(python):
    profile = python.profile(
        """
        class Model: pass
        for _ in range(50):
            space = {}
            exec(compile("def save(self): pass", "generated.py", "exec"), space)
            Model.save = space["save"]
            Model().save()
        """,
        "calls",
    )
    assert profile.rows("select file, calls from functions where function = 'save'") == [
        ("generated.py", 50)
    ]


def test_names_may_hold_any_text(python):
    profile = python.profile(
        r"""
        def f(): pass
        f.__code__ = f.__code__.replace(
            co_qualname="odd é€😀\0\t\n;'\x1b[31m</script>", co_filename="bad\udcff path.py")
        f()
        f.__code__ = f.__code__.replace(co_qualname="long" * 5000)
        f()
        """,
        "calls",
    )
    [(name, file)] = profile.rows("select function, file from functions where function like 'odd%'")
    assert name.startswith("odd é€😀?") and name.endswith("</script>")
    assert file.startswith("bad") and file.endswith(" path.py")
    assert profile.value("select calls from functions where function like 'longlong%'") == 1
    assert "\x1b" not in profile.report()


@pytest.mark.parametrize("features", ["calls", "samples"])
def test_a_stack_100000_frames_deep_is_recorded_whole(python, features):
    profile = python.profile(
        """
        import sys, time
        from support import spin
        sys.setrecursionlimit(110_000)
        def dive(n): return dive(n - 1) if n else (spin(0.03), time.sleep(0.3))
        dive(100_000)
        """,
        features,
    )
    assert profile.value("select max(depth) from nodes") > 100_000


def test_100000_distinct_functions_are_recorded(python):
    profile = python.profile(
        """
        def f(): pass
        code = f.__code__
        for n in range(100_000):
            f.__code__ = code.replace(co_qualname=f"generated{n}")
            f()
        """,
        "calls",
    )
    assert profile.value(
        "select sum(calls = 1) from functions where function like 'generated%'"
    ) == (100_000)


def test_only_limits_recording_to_a_subtree(python):
    profile = python.profile(
        """
        def helper(): pass
        def wanted(): helper()
        for _ in range(3): helper(), wanted()
        """,
        "calls",
        "--only",
        "wanted",
    )
    assert profile.callers("helper") == {"wanted": 3}
    assert profile.losses == []


@pytest.mark.also_on("3.12", "3.13", "3.14", "3.14t")
def test_signal_handlers_that_interrupt_calibration_are_counted_and_can_raise(python):
    profile = python.profile(
        """
        import signal, traceback
        from support import tell
        files = set()
        def handler(number, frame):
            files.add(frame.f_code.co_filename)
            raise TimeoutError
        def small(): pass
        signal.signal(signal.SIGALRM, handler)
        for _ in range(1500):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0001)
                while True: small()
            except TimeoutError as error:
                for frame, _ in traceback.walk_tb(error.__traceback__):
                    files.add(frame.f_code.co_filename)
        tell(files=len(files))
        """,
        "calls",
    )
    assert profile.printed["files"] == 1
    assert profile.of("handler") == 1500
    assert (profile.notes, profile.losses) == ("", [])
    assert profile.value("select count(*) from functions where file like '<vmscope%'") == 0
