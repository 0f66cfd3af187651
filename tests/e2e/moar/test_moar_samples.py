"""The default recording."""

import pytest
from harness import RAKU, assert_shares_agree, record


def run(folder):
    return record(folder, [RAKU, "timed.raku"])


@pytest.fixture(scope="module")
def timed(once):
    return once("timed", run)


@pytest.mark.statistical
def test_cpu_shares_agree_with_the_programs_own_timers(timed, folder):
    unused = [timed]

    def measure():
        profile = unused.pop() if unused else run(folder)
        truth = {name: int(ns) for name, ns in map(str.split, profile.run.stdout.splitlines())}
        return {name: profile.of(name, "total_cpu_ns") for name in truth}, truth

    assert_shares_agree(measure, points=3, most_runs=3)


def test_the_jit_stays_on_and_inlined_frames_are_seen(timed):
    def hottest_tier(function):
        sql = f"select tier from tiers where function = '{function}' order by self_ns desc limit 1"
        return timed.value(sql)

    assert hottest_tier("fib") == "jit"
    assert hottest_tier("small") == "jit-inlined"
    assert timed.value("select count(*) from functions where calls") == 0


@pytest.mark.parametrize(
    ("function", "line"), [("arithmetic", 16), ("small", 12), ("block in strings", 24)]
)
def test_compiled_and_inlined_frames_have_their_lines(timed, function, line):
    lines = timed.rows(f"""select site_line, total_cpu_ns from lines
                           where function = '{function}' order by 2 desc""")
    assert lines[0][0] == line


def test_waits_belong_to_the_call_that_waits(timed):
    for function in ("usleep", "sleep"):
        wall, cpu = timed.rows(f"""select self_ns, self_cpu_ns from functions
                                   where function = '{function}' order by 1 desc""")[0]
        assert wall > 100e6
        assert cpu < wall / 5
    assert (
        timed.value("select kind from functions where function = 'usleep' and self_ns > 1e8")
        == "native"
    )


def test_the_pool_waits_idle_and_the_vms_threads_are_marked(timed):
    kinds = dict(timed.rows("select name, kind from threads where kind != 'foreign'"))
    assert kinds == {
        "main": "program",
        "GeneralWorker": "program",
        "Supervisor": "service",
        "spesh optimizer": "service",
    }
    idle = """select sum(time_ns) from states join threads t on t.id = thread
              where name = 'GeneralWorker' and state = 'idle'"""
    assert timed.value(idle) > 100e6


def test_collections_are_recorded_and_leave_the_running_routine(timed):
    count, time = timed.rows("select count(distinct seq), sum(duration_ns) from gcs")[0]
    assert count > 10
    assert timed.of("(gc)", "self_ns") == pytest.approx(time, rel=0.2)


def test_the_first_screen_leads_with_the_programs_own_code(timed):
    tables = timed.run.stderr.partition("Wall time:")[0]
    assert "timed.raku:" in tables.partition("All code")[0]
    assert "(start Rakudo)" not in tables
    assert "Start-up:" in timed.run.stderr


def test_rakudos_launcher_and_compiler_are_not_shown(timed):
    outermost = """select distinct function from nodes n join functions f on f.id = function_id
                   join threads t on t.id = thread
                   where t.name = 'main' and depth = 1 and f.kind = 'script' and n.total_ns > 1e8"""
    assert timed.rows(outermost) == [("<unit>",)]
    assert timed.of("(start Rakudo)", "total_cpu_ns") > 0
    assert timed.value("select count(*) from functions where file like '%/Actions.nqp'") == 0
