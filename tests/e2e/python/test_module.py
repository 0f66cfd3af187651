import pytest

both_ways = pytest.mark.parametrize(
    "features", ["calls", pytest.param("samples", marks=pytest.mark.statistical)]
)


@pytest.mark.statistical(only_bounds=True)
@both_ways
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_a_program_records_itself_from_deep_in_its_stack(python, features):
    profile = python.with_module(f"""
        import threading, vmscope
        from support import spin
        go = threading.Event()
        def older_thread(): go.wait(), spin(0.05)
        def dive(n): dive(n - 1) if n else vmscope.start("self.vms", record="{features}")
        def after(): spin(0.05)
        def main(): dive(50), after()
        thread = threading.Thread(target=older_thread, name="older")
        thread.start()
        main()
        go.set(), thread.join()
    """)
    assert set(profile.callers("after")) == {"main"}
    assert set(profile.callers("spin")) == {"after", "older_thread"}
    assert profile.rows("select name from threads where os_thread order by 1") == [
        ("MainThread",),
        ("older",),
    ]
    if features == "samples":
        assert profile.of("older_thread", "total_cpu_ns") > 0.03e9
    assert profile.losses == []


def test_each_wrong_request_has_a_clear_error(python):
    profile = python.with_module("""
        import vmscope
        from vmscope import *
        def attempt(function, *arguments, **options):
            try: function(*arguments, **options); print("ok")
            except Exception as error: print(type(error).__name__, error)
        attempt(stop), attempt(results)
        attempt(start, record="nonsense"), attempt(start, colour=1), attempt(start, "no/such/x.vms")
        attempt(start), attempt(start), attempt(resume), attempt(census), attempt(trace, True)
        attempt(pause), attempt(pause), attempt(stop), attempt(stop), attempt(resume)
        attempt(region, 1), attempt(mark, 1)
    """)
    expected = [
        ("Error", "no recording"),
        ("Error", "no recording"),
        ("ValueError", "nonsense"),
        ("ValueError", "colour"),
        ("OSError", "no/such/x.vms"),
        ("ok", ""),
        ("Error", "already"),
        ("Error", "not paused"),
        ("Error", "live"),
        ("Error", "trace"),
        ("ok", ""),
        ("Error", "already paused"),
        ("ok", ""),
        ("Error", "stopped"),
        ("Error", "stopped"),
        ("TypeError", "str"),
        ("TypeError", "str"),
    ]
    for line, (kind, words) in zip(profile.run.stdout.splitlines(), expected, strict=True):
        assert line.startswith(kind) and words in line


def test_results_follow_pauses_resets_and_restarts(python):
    profile = python.with_module("""
        import gc, sys, vmscope
        from support import tell
        def f(x): return [x] * 100
        def calls(**options):
            return sum(r.calls for r in vmscope.results(**options) if r.function == "f")
        seen = []
        for _ in range(2):
            with vmscope.profile(record=["calls", "alloc", "types", "gc"], type_limit=2):
                f(1), f(1)
                vmscope.pause(), f(1), vmscope.resume()
                seen.append(calls(reset=True))
                f(1)
            f(1)
            seen.append(calls())
        [result] = [r for r in vmscope.results() if r.function == "f"]
        vmscope.save("self.vms")
        tell(seen=seen, line=result.line, samples=result.samples, bytes=result.allocated_bytes,
             left=[vmscope.is_recording(), gc.callbacks, sys.getprofile()])
    """)
    printed = profile.printed
    assert printed.pop("bytes") >= 800
    assert printed == {"seen": [2, 1, 2, 1], "line": 3, "samples": None, "left": [False, [], None]}
    assert profile.of("f") == 3
    assert profile.value("select observations from sites where function = 'f'") == 2
    assert profile.value("select count(*) from functions where file like '%vmscope/__init__%'") == 0


@pytest.mark.statistical(only_bounds=True)
@both_ways
def test_regions_nest_and_end_with_an_exception(python, features):
    profile = python.profile(
        """
        import vmscope
        from support import spin
        def outside(): spin(0.04)
        try:
            with vmscope.region("outer"), vmscope.region("inner é"):
                spin(0.04)
                raise KeyError
        except KeyError:
            outside()
        """,
        features,
    )
    assert set(profile.callers("inner é")) == {"outer"}
    if features == "samples":
        assert profile.of("outer", "total_cpu_ns") == pytest.approx(0.04e9, rel=0.4)
    assert set(profile.callers("outside")) == {"<module>"}


def test_starting_and_stopping_while_other_threads_run_is_safe(python):
    profile = python.with_module("""
        import sys, threading, time, vmscope
        from support import tell
        sys.setswitchinterval(1e-5)
        running = True
        def numbers(): yield from range(3)
        def busy():
            while running: [len(str(n)) for n in numbers()]
        threads = [threading.Thread(target=busy) for _ in range(3)]
        for thread in threads: thread.start()
        seen = 0
        for features in ["calls,samples,live,gc,locks", "samples,types,alloc,jit", "trace"] * 5:
            with vmscope.profile(record=features): time.sleep(0.02)
            seen += any(result.function == "numbers" for result in vmscope.results())
        running = False
        tell(seen=seen)
    """)
    assert profile.printed["seen"] > 0
