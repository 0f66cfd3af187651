"""YJIT and ZJIT stay on, and say what they did."""

import pytest

HOT = """
    def add(n) = n + 1
    def count(to) = (i = 0; i = add(i) while i < to; i)
    200.times { count(100) }
    stop = cpu + 150_000_000
    count(2_000_000) while cpu < stop
    """

EXITS = """
    def add(n)
      n + 1 # overflows
    end
    500.times { add(1) }
    3000.times { add(2**62 - 1) }
    """


@pytest.fixture(params=["yjit", "zjit"])
def jit(request):
    return request.param


def compiled_share(profile):
    return profile.value("""
        select 1.0 * sum(self_ns * (tier = 'jit')) / sum(self_ns) from tiers
        where function in ('Object#count', 'Object#add')""")


@pytest.mark.statistical
def test_a_compiled_method_that_calls_nothing_keeps_its_samples(new_ruby, jit):
    work = "x = (x + 5) & 1023; " * 60
    program = f"""
        def leaf(x) = ({work} x)
        def turns(x) = (i = 0; ({work} x = leaf(x); x.pow(1); i += 1) while i < 1000)
        stop = cpu + 200_000_000
        turns(1) while cpu < stop
        """
    profile = new_ruby.record(program, "samples", "--rate=2000", flags=[f"--{jit}"])
    assert profile.of("Object#leaf", "samples") > profile.of("Object#turns", "samples") / 4


@pytest.mark.statistical
def test_the_default_with_a_jit_is_samples_and_code_stays_compiled(new_ruby, jit):
    profile = new_ruby.record(HOT, None, flags=[f"--{jit}"])
    assert profile.of("Object#count") is None
    # ZJIT's code is recognised only by a signal, which a thread that waits for a core does not get.
    assert compiled_share(profile) > {"yjit": 0.7, "zjit": 0}[jit]
    counters = dict(profile.rows(f"select name, value from counters where grp = '{jit}'"))
    assert counters["compile_time_ns"] > 0
    assert counters["compiled_iseq_count"] >= 2
    assert f"--{jit}-stats" in profile.notes()


@pytest.mark.statistical
def test_the_first_yjit_stays_on_and_says_what_it_cannot_report(old_ruby):
    profile = old_ruby.record(HOT, None, flags=["--yjit"])
    assert compiled_share(profile) > 0.7
    assert "reports no compile time" in profile.notes()


def test_the_default_counts_no_calls(ruby):
    profile = ruby.record("def work = spin(20)\nwork\n", None)
    assert profile.value("select count(calls) from functions") == 0


def test_recording_calls_says_that_it_stops_the_jit(ruby):
    profile = ruby.record(EXITS, "calls", flags=["--yjit"])
    assert profile.of("Object#add") == 3500
    assert "YJIT was on, but" in profile.notes()


def test_side_exits_are_counted_by_reason(new_ruby, jit):
    flags = [f"--{jit}", {"yjit": "--yjit-stats=quiet", "zjit": "--zjit-stats-quiet"}[jit]]
    profile = new_ruby.record(EXITS, "samples,jit", flags=flags)
    reason = {"yjit": "opt_plus", "zjit": "fixnum_add_overflow"}[jit]
    assert profile.value(f"select sum(count) from deopts where reason = '{reason}'") == 3000


def test_traced_side_exits_have_their_method_and_no_wrong_line(new_ruby, jit):
    profile = new_ruby.record(EXITS, "samples,jit", flags=[f"--{jit}", f"--{jit}-trace-exits"])
    worst = (
        "select function, site_line, kind, reason, count from deopts order by count desc limit 1"
    )
    line = {"yjit": profile.line("# overflows"), "zjit": None}[jit]
    assert profile.rows(worst) == [("Object#add", line, "one", "opt_plus", 3000)]
    assert profile.rows("select function from deopts where function like 'VMScope%'") == []


def test_invalidations_are_counted_by_cause(new_ruby):
    profile = new_ruby.record(
        """
        def callee = 1
        def calling = callee
        100.times { calling }
        def callee = 2
        report(count: RubyVM::YJIT.runtime_stats[:invalidate_method_lookup])
        """,
        "samples,jit",
        flags=["--yjit"],
    )
    by_method = "select sum(count) from deopts where kind = 'all' and reason like 'a method was%'"
    assert 0 < profile.value(by_method) <= profile.facts["count"]


def test_allocations_are_exact_in_compiled_code(ruby):
    program = "class Point; end\ndef make = Point.new\n50_000.times { make }\n"
    profile = ruby.record(program, "samples,alloc", flags=["--yjit"])
    by_line = "select site_line, sum(count) from allocations where type = 'Point' group by 1"
    assert profile.rows(by_line) == [(2, 50_000)]


@pytest.mark.parametrize("features", [None, "alloc", "live", "gc,jit,locks"])
def test_a_jit_that_is_enabled_late_compiles_what_it_would_unprofiled(new_ruby, features):
    program = """
        def add(n) = n + 1
        def count(to) = (i = 0; i = add(i) while i < to; [i])
        sleep 0.05
        RubyVM::YJIT.enable
        i = 0
        (count(100); VMScope.region("turn") { nil } if i == 100; sleep 0.001) while (i += 1) < 200
        report(**RubyVM::YJIT.runtime_stats.slice(:compiled_iseq_count, :invalidation_count))
        """
    plain = new_ruby.with_module(program).facts
    assert plain["compiled_iseq_count"] >= 2
    assert new_ruby.record(program, features, "--flush=0.05").facts == plain


@pytest.mark.statistical
def test_one_long_call_stays_compiled_and_is_named_while_it_runs(ruby):
    late = ruby.version >= "3.3"
    program = f"""
        {"RubyVM::YJIT.enable" if late else ""}
        def count(to) = (i = 0; i += 1 while i < to; i)
        def outer(to) = count(to)
        spawn("sleep 1.5; kill -KILL #{{$$}}")
        spin(20)
        100.times {{ outer(_1 == 99 ? 1 << 60 : 10) }}
        """
    profile = ruby.record(
        program, None, "--flush=0.1", flags=[] if late else ["--yjit"], status=None
    )
    assert compiled_share(profile) > 0.95
