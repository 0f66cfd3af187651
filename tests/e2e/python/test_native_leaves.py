"""Without call hooks, a sample still names the C function that is running or waiting."""

import pytest
from harness import DEPS, record

NUMPY = DEPS / "numpy/bin/python"

# Each leaves something else on the value stack, or reaches its call by another kind of path.
SHAPES = """
    import asyncio, contextlib, functools, select, time, types
    T = 0.04
    def plain(): time.sleep(T)
    def nested(): return [1, print, max(0, len([abs, time.sleep(T)]))]
    def conditional(x=0): return (len if x else time.sleep)(1 if x else T)
    def starred(): time.sleep(*[T])
    def keywords(): select.epoll().poll(timeout=T)
    def bound(): method = select.epoll().poll; method(T)
    def bound_by_hand(): types.MethodType(time.sleep, T)()
    def in_loops():
        for _ in [abs]:
            with contextlib.nullcontext(len):
                while True:
                    time.sleep(T)
                    break
    def in_handler():
        try: raise KeyError
        except ValueError: pass
        except KeyError: time.sleep(T)
    def after_handler():
        try: return {}[0]
        except KeyError: pass
        time.sleep(T)
    def generator():
        yield abs, (yield), time.sleep(T)
    async def coroutine(): return len, await asyncio.sleep(0), time.sleep(T)
    def closure(cell=T): time.sleep((lambda: cell)())
    source = "def long(x=0):\\n" + "  if x: x = abs(x)\\n" * 300 + "  time.sleep(T)"
    exec(compile(source, "long.py", "exec"))
    def callable_object(): functools.partial(time.sleep, T, **{})(*())
    for shape in (plain, nested, conditional, starred, keywords, bound, bound_by_hand, in_loops,
                  in_handler, after_handler, closure, long, callable_object):
        shape()
    list(generator()), asyncio.run(coroutine())
"""
SLEEPERS = """plain nested conditional starred bound_by_hand in_loops in_handler after_handler
    generator coroutine closure long"""


@pytest.mark.statistical
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_a_waiting_function_is_named_wherever_it_is_called(python):
    profile = python.profile(SHAPES)
    expected = dict.fromkeys(SLEEPERS.split(), "time.sleep") | {
        "keywords": "select.epoll.poll",
        "bound": "select.epoll.poll",
        "callable_object": "functools.partial.__call__",
    }
    found = profile.rows(
        "select caller.function, callee.function from edges"
        " join functions caller on caller.id = caller_id"
        " join functions callee on callee.id = callee_id"
        " where callee.kind = 'native' and edges.total_ns > 15e6 and not caller.library"
    )
    assert {caller: callee for caller, callee in found if caller in expected} == expected


@pytest.mark.statistical
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_a_running_function_is_named_and_gets_only_its_own_time(python):
    profile = python.profile("""
        import sqlite3
        QUERY = '''with recursive n(i) as (select 1 union all select i + 1 from n limit 600000)
                   select sum(i) from n'''
        def query(): sqlite3.connect(":memory:").execute(QUERY)
        def frees_its_argument():
            for _ in range(40): len(list(range(1000, 100_000)))
        def gets_a_class_back():
            for n in range(2_000_000): type(n)
        query(), frees_its_argument(), gets_a_class_back()
    """)
    executing = profile.of("sqlite3.Connection.execute", "self_cpu_ns")
    assert executing > 0.8 * profile.of("query", "total_cpu_ns")
    whole = profile.of("frees_its_argument", "total_cpu_ns")
    assert profile.of("list", "self_cpu_ns") > 0.3 * whole
    assert (profile.of("len", "self_cpu_ns") or 0) < 0.05 * whole
    assert "gets_a_class_back" not in profile.callers("int")


@pytest.fixture
def numpy_program(tmp_path):
    script = tmp_path / "app.py"
    script.write_text(
        "import numpy\n"
        "generator = numpy.random.default_rng(0)\n"
        "for _ in range(7): values = generator.standard_normal(1_000_000)\n"
        "for _ in range(3): generator.shuffle(values)\n"
        "for _ in range(5): numpy.sin(values)\n"
    )
    return [NUMPY, script]


NUMPY_CALLS = {
    "numpy.random._generator.Generator.standard_normal": 7,
    "numpy.random._generator.Generator.shuffle": 3,
    "numpy.ufunc.sin": 5,
}


def test_cython_functions_and_ufuncs_are_counted_under_their_own_names(tmp_path, numpy_program):
    profile = record(tmp_path, numpy_program, "--record", "calls")
    assert {name: profile.of(name) for name in NUMPY_CALLS} == NUMPY_CALLS


@pytest.mark.statistical
def test_cython_functions_and_ufuncs_are_sampled_under_the_same_names(tmp_path, numpy_program):
    profile = record(tmp_path, numpy_program)
    assert all(profile.of(name, "self_cpu_ns") > 10e6 for name in NUMPY_CALLS)
