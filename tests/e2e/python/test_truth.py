"""Default profiles against what programs measure of themselves."""

import json
import os
from pathlib import Path

import pytest
from harness import VMSCOPE, WITHOUT_PERF, Profile, assert_shares_agree, execute

pytestmark = pytest.mark.statistical

CORES = sorted(os.sched_getaffinity(0))
ROUTES = {"counter": [], "tick": [WITHOUT_PERF]}
MIXED_WORK = Path(__file__).parent / "programs/mixed_work.py"
# At the kernel's tick rate, each change of turn is uncertain by 4 ms or more. So turns are long.
LONG_TURNS = [MIXED_WORK, "2", "10"]

every_machine = pytest.mark.parametrize(
    "route, cores", [(route, cores) for route in ROUTES for cores in (1, 2)]
)


def on_machine(python, route, cores, arguments):
    path = python.folder / "profile.vms"
    run = execute(
        *ROUTES[route],
        *[VMSCOPE, "run", "--quiet", "-o", path, "--", python.executable, *arguments],
        env=python.environment(),
        preexec_fn=lambda: os.sched_setaffinity(0, CORES[-cores:]),
    )
    return Profile(path, run), json.loads(run.stdout)


def beside_unprofiled(python, profile):
    truth = json.loads(python.run(MIXED_WORK, 8, 1).stdout)
    return {name: profile.of(name, "total_cpu_ns") for name in truth}, truth


@pytest.mark.parametrize("route, cores", [("counter", 2), ("tick", 1)])
def test_shares_of_mixed_work_are_those_of_the_unprofiled_run(python, route, cores):
    assert_shares_agree(
        lambda: beside_unprofiled(python, on_machine(python, route, cores, LONG_TURNS)[0]), points=2
    )


@pytest.mark.pythons("3.13")
def test_shares_of_mixed_work_stay_close_with_calls(python):
    assert_shares_agree(
        lambda: beside_unprofiled(python, python.record([MIXED_WORK, 8, 1], "--record", "calls")),
        points=5,
    )


@every_machine
@pytest.mark.pythons("3.13")
def test_short_work_between_sleeps_keeps_its_cpu_time(python, route, cores):
    script = python.script("""
        import time
        from support import tell
        def handle():
            start = time.thread_time_ns()
            while time.thread_time_ns() < start + 500_000:
                for _ in range(1000): pass
            return time.thread_time_ns() - start
        def rest(): time.sleep(0.0017)
        used = 0
        for _ in range(600):
            used += handle()
            rest()
        tell(used=used)
    """)
    profile, printed = on_machine(python, route, cores, [script])
    assert profile.of("handle", "total_cpu_ns") == pytest.approx(printed["used"], rel=0.12)
    assert profile.of("rest", "total_cpu_ns") < 0.12 * printed["used"]
    assert profile.of("time.sleep", "self_ns") > 0.7 * 600 * 1.7e6


def test_threads_that_live_for_2_ms_have_their_work_in_their_functions(python):
    profile = python.profile("""
        import threading
        from support import spin
        def job(): spin(0.002)
        for _ in range(200):
            thread = threading.Thread(target=job)
            thread.start(), thread.join()
    """)
    assert profile.of("job", "total_cpu_ns") == pytest.approx(0.41e9, rel=0.15)


@pytest.mark.parametrize("features", [None, "calls"])
def test_the_line_that_calls_a_slow_library_is_the_hottest(python, features):
    profile = python.profile(
        """
        import fractions
        def view():
            for _ in range(30_000):
                cheap = sum(range(30))
                slow = fractions.Fraction("1.25e3")
        view()
        """,
        features,
    )
    totals = dict(profile.rows("select site_line, total_cpu_ns from lines where function = 'view'"))
    assert totals[python.line_of("slow =")] > 0.6 * sum(totals.values())


def test_functions_of_under_a_microsecond_are_ranked_rightly(python):
    step = "x = x * 3 % 101; "
    profile = python.profile(f"""
        def long(x): {step * 36}
        def middling(x): {step * 12}
        def short(x): {step * 2}
        def driver():
            for _ in range(300_000): long(1), middling(1), short(1)
        driver()
    """)
    long, middling, short = (profile.of(f, "self_cpu_ns") for f in ("long", "middling", "short"))
    assert long / middling == pytest.approx(3, rel=0.35)
    assert middling > 2 * short > 0
