"""Where the time of a Java program goes."""

from itertools import chain

import pytest
from harness import JAVAS, assert_shares_agree
from java_programs import line_of, record_java, rows_with_idle


@pytest.fixture(scope="module", params=JAVAS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def record_shares(version, tmp_path_factory):
    """The rate gives one second the samples that four would have by default."""
    folder = tmp_path_factory.mktemp
    return lambda: record_java(folder("shares"), version, "Shares", 1200, options=["--rate", 1000])


@pytest.fixture(scope="module")
def shares(record_shares):
    return record_shares()


@pytest.fixture(scope="module")
def waits(version, tmp_path_factory):
    return record_java(tmp_path_factory.mktemp("waits"), version, "Waits")


@pytest.mark.statistical
def test_cpu_shares_agree_with_the_programs_own_timers(shares, record_shares):
    profiles = chain([shares], iter(record_shares, None))

    def measure():
        profile = next(profiles)
        truth = {name: int(ns) for name, ns in map(str.split, profile.run.stdout.splitlines())}
        return {name: profile.of(f"Shares.{name}", "total_cpu_ns") for name in truth}, truth

    assert_shares_agree(measure, points=3)


@pytest.mark.statistical
def test_methods_inlined_in_a_loop_without_safepoints_get_their_time_and_lines(shares):
    light, heavy = (shares.of(f"Shares.{name}", "total_cpu_ns") for name in ("light", "heavy"))
    assert heavy / (light + heavy) == pytest.approx(0.75, abs=0.08)
    hottest = "select site_line from lines where function = '{}' order by total_cpu_ns desc"
    assert shares.rows(hottest.format("Shares.arithmetic"))[:2] == [
        (line_of("Shares", "// heavy call"),),
        (line_of("Shares", "// light call"),),
    ]
    tiers = "select tier from tiers where function = 'Shares.once' order by self_ns desc limit 1"
    assert shares.value(tiers) == "c2-inlined"


@pytest.mark.statistical
def test_each_tier_is_seen(shares):
    tiers = dict(shares.rows("select distinct tier, execution from tiers where self_ns > 0"))
    expected = {"interp": "interpreted", "c1": "compiled", "c2": "compiled"}
    assert expected.items() <= tiers.items()


@pytest.mark.statistical
def test_stubs_and_the_edges_of_methods_have_whole_and_true_stacks(shares):
    lost = shares.value(
        "select total(total_cpu_ns) from functions"
        " where function in ('(unsampled)', '(unknown)', '(truncated)')"
    )
    assert lost < 0.01 * shares.of("Shares.main", "total_cpu_ns")
    callers = shares.rows(
        "select distinct caller.function from edges"
        " join functions caller on caller.id = caller_id"
        " join functions callee on callee.id = callee_id"
        " where callee.function in ('Shares.library', 'Shares.leaves', 'Shares.dispatch')"
        " and edges.total_ns > 0 and caller.function != '(truncated)'"
    )
    assert callers == [("Shares.main",)]


@pytest.mark.statistical
def test_the_jvms_own_threads_are_marked_and_their_cpu_time_is_counted(shares):
    kinds = dict(shares.rows("select name, kind from threads"))
    assert kinds["main"] == "program"
    assert kinds["C2 CompilerThread"] == kinds["Reference Handler"] == "service"
    compiling = "select total_cpu_ns from functions where function = '(compile)'"
    assert rows_with_idle(shares, compiling)[0][0] > 0
    [(in_threads, in_process)] = rows_with_idle(
        shares,
        "select sum(total_cpu_ns), (select cpu_ns from processes)"
        " from threads join nodes on nodes.id = root where kind != 'foreign'",
    )
    assert in_threads > 0.9 * in_process


def test_each_wait_has_its_state(waits):
    longest = rows_with_idle(
        waits,
        "select name, state from states join threads on threads.id = thread"
        " where state != 'running' group by name, state order by sum(time_ns)",
    )
    assert {
        "main": "blocked",
        "enterer": "lock",
        "locker with a long name": "lock",
        "pool": "idle",
        "Keep-Alive-Timer": "idle",
    }.items() <= dict(longest).items()
    assert waits.of("Waits.nap", "total_cpu_ns") < 0.1 * waits.of("Waits.nap", "total_ns")


@pytest.mark.statistical
def test_a_wait_for_a_monitor_has_its_length_line_and_class(waits):
    [(lock, line, count, wait_ns)] = waits.rows(
        "select lock, site_line, waits, wait_ns from locks where function = 'Waits.enterMonitor'"
    )
    assert (lock, line, count) == ("Waits$Ledger", line_of("Waits", "// contended"), 1)
    assert wait_ns == pytest.approx(int(waits.run.stdout), rel=0.1)
