"""One row for each function, however it was made or called."""

import pytest


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_generated_constructors_go_by_their_classes(python):
    python.script("import dataclasses\n@dataclasses.dataclass\nclass Point: x: int", "other.py")
    profile = python.profile(
        """
        import collections, dataclasses, other
        @dataclasses.dataclass
        class Point: x: int
        @dataclasses.dataclass
        class Box: w: int
        Pair, Size = collections.namedtuple("Pair", "x"), collections.namedtuple("Size", "y")
        for n in range(100): Point(n), Pair(n)
        for n in range(7): Box(n), Size(n)
        other.Point(1)
        """,
        "calls",
    )
    expected = {"Point.__init__": 100, "Box.__init__": 7, "other.Point.__init__": 1}
    expected |= {"Pair.__new__": 100, "Size.__new__": 7}
    assert {name: profile.of(name) for name in expected} == expected


@pytest.mark.statistical
def test_samples_tell_generated_constructors_and_lambdas_apart(python):
    profile = python.profile("""
        import dataclasses
        from support import spin
        @dataclasses.dataclass
        class Slow:
            def __post_init__(self): spin(0.03)
        first, second = (lambda: spin(0.03)), (lambda: spin(0.03))
        Slow(), first(), second()
    """)
    assert set(profile.callers("Slow.__post_init__")) == {"Slow.__init__"}
    assert {"<lambda> (column 26)", "<lambda> (column 48)"} < set(profile.callers("spin"))


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_nameless_functions_on_one_line_go_by_their_columns(python):
    profile = python.profile(
        """
        def make(): return (lambda: 1), (lambda: 2)
        for _ in range(30): make()[0]()
        for _ in range(5): make()[1]()
        alone = lambda: 3
        alone(), list(x for x in "a"), list(x for x in "b"), list(x for x in "c")
        """,
        "calls",
    )
    rows = profile.rows("select function, calls from functions where file like '%/app.py'")
    assert {name: calls for name, calls in rows if "lambda" in name} == {
        "make.<locals>.<lambda> (column 29)": 30,
        "make.<locals>.<lambda> (column 42)": 5,
        "<lambda>": 1,
    }
    assert [calls for name, calls in rows if "genexpr" in name] == [1, 1, 1]


def test_a_decorators_wrapper_keeps_its_own_name_in_code_without_a_file(python):
    source = """if 1:
        import functools
        def logged(function):
            @functools.wraps(function)
            def wrapper(): function()
            return wrapper
        @logged
        def one(): pass
        @logged
        def two(): pass
        one(), two()
    """
    profile = python.record(["-c", source], "--record", "calls")
    assert [profile.of(name) for name in ("logged.<locals>.wrapper", "one", "two")] == [2, 1, 1]


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_c_functions_that_are_called_indirectly_are_counted_by_name(python):
    profile = python.profile(
        """
        import math, types
        def indirectly():
            for _ in range(13): math.floor.__call__(2.5)
            wrapper, bound = math.ceil.__call__, types.MethodType(abs, -3)
            for _ in range(12): wrapper(2.5)
            for _ in range(5): bound(*()), bound()
            upper = types.MethodType(str.upper, "a")
            for _ in range(11): upper(*())
            try: wrapper("not a number")
            except TypeError: pass
        indirectly()
        """,
        "calls",
    )
    expected = {"math.floor": 13, "math.ceil": 13, "abs": 10, "str.upper": 11}
    assert {name: profile.callers(name)["indirectly"] for name in expected} == expected
    assert profile.losses == []


@pytest.mark.parametrize("features", [None, "calls,live,types,locks"])
def test_memory_stays_flat_while_code_and_classes_keep_being_loaded(python, features):
    profile = python.profile(
        """
        import gc
        from support import resident_kb, tell
        SOURCE = '''if 1:
            import threading
            class Plugin:
                def run(self, lock): return sum(n for n in range(200)), (lambda: 1)()
            Plugin().run(threading.Lock())
        '''
        def load(count):
            for _ in range(count // 200):
                for _ in range(200): exec(SOURCE, {})
                gc.collect()
        load(1000)
        before = resident_kb()
        load(4000)
        tell(growth=resident_kb() - before)
        """,
        features,
    )
    assert profile.printed["growth"] < 1500
