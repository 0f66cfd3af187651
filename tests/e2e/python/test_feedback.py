import pytest

ADAPTIVE = """
    import time
    class Odd:
        def __mul__(self, other): return 1
    def hot(odd, never):
        total = 0
        for n in range(5000):
            total = total + n
            odd * 2
            if never:
                total = odd * total
    def cold(n): return n + 1
    cold(1)
    end = time.process_time() + 0.15
    while time.process_time() < end: hot(Odd(), False)
"""
JIT_ON = {"PYTHON_JIT": "1"}
HOT_LOOP = """
    import time
    def hot():
        total = 0
        for n in range(200_000): total += n & 3
    end = time.process_time() + 0.2
    while time.process_time() < end: hot()
"""


@pytest.mark.parametrize("features", ["calls,types", "samples,types"])
@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_arguments_are_classed_by_the_types_that_they_see(python, features):
    profile = python.profile(
        """
        import collections
        class Shape: pass
        def f(same, mostly, *, captured):
            return lambda: captured
        def g(anything): yield
        for n in range(3000):
            f(Shape(), n if n % 10 else "x", captured=collections.deque())
            list(g([1, 1.0, "", b"", None, ()][n % 6]))
        """,
        features,
        "--type-limit",
        "1000",
    )
    assert profile.rows(
        "select operand, state, observations from sites where function in ('f', 'g') order by 1"
    ) == [
        ("anything", "megamorphic", 1000),
        ("captured", "monomorphic", 1000),
        ("mostly", "skewed-polymorphic", 1000),
        ("same", "monomorphic", 1000),
    ]
    assert profile.rows(
        "select type, count from site_types join sites on sites.id = site"
        " where function = 'f' order by 1"
    ) == [("Shape", 1000), ("collections.deque", 1000), ("int", 900), ("str", 100)]


@pytest.mark.also_on("3.12", "3.13", "3.14")
def test_hot_functions_show_which_instructions_were_specialised(python):
    profile = python.profile(ADAPTIVE, "samples,jit")
    assert profile.rows(
        "select function, site_line, kind, reason from compilations"
        " where function in ('hot', 'cold') and reason like 'BINARY_OP%' order by site_line"
    ) == [("hot", 7, "specialised", "BINARY_OP_ADD_INT"), ("hot", 8, "generic", "BINARY_OP")]


@pytest.mark.also_on("3.12")
def test_the_profile_says_what_call_hooks_hide_of_specialisation(python):
    profile = python.profile(ADAPTIVE, "calls,jit")
    assert "samples,jit" in profile.notes
    shown = profile.value("select count(*) from compilations where function = 'hot'")
    assert bool(shown) == python.since("3.12")


@pytest.mark.statistical
@pytest.mark.pythons("3.13", "3.14", "3.15")
def test_samples_leave_the_jit_on_and_compiled_code_is_shown(python):
    profile = python.profile(HOT_LOOP, "samples,jit", env=JIT_ON)
    assert profile.rows(
        "select site_line from compilations where function = 'hot' and kind = 'compiled'"
    ) == [(4,)]
    if python.since("3.14"):
        tiers = dict(profile.rows("select tier, self_ns from tiers where function = 'hot'"))
        assert tiers["jit"] > 0.7 * sum(tiers.values())
    else:
        assert "does not show when compiled code runs" in profile.notes


@pytest.mark.parametrize("features", ["calls,types", "samples,types"])
@pytest.mark.also_on("3.14t")
def test_an_argument_that_gains_a_class_after_the_limit_is_still_found(python, features):
    profile = python.profile(
        """
        def f(steady, changing): pass
        for n in range(30_000): f(n, n)
        for n in range(3000): f(n, n if n % 2 else "text")
        """,
        features,
    )
    states = dict(profile.rows("select operand, state from sites where function = 'f'"))
    assert states == {"steady": "monomorphic", "changing": "skewed-polymorphic"}
