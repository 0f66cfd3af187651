"""Where time goes, with calls and with samples."""

import os

import pytest
from harness import ROOT, RUBIES, WITHOUT_PERF, assert_shares_agree, record

ONE_CORE = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
ROUTES = {
    "perf": (),
    "perf-one-core": ONE_CORE,
    "timer": (WITHOUT_PERF,),
    "timer-one-core": (*ONE_CORE, WITHOUT_PERF),
}


@pytest.mark.statistical
def test_a_sleeping_thread_gains_wall_time_and_takes_nothing_from_a_busy_one(ruby, mode):
    profile = ruby.record(
        """
        def napping = sleep(0.3)
        sleeper = Thread.new { timed { napping } }
        Thread.pass until sleeper.stop?
        busy = timed(:cpu) { spin(150) }
        report(busy:, asleep: sleeper.value)
        """,
        mode,
        "--rate=250" if mode == "samples" else "--rate=1000",
    )
    assert profile.of("Object#napping", "total_ns") == pytest.approx(
        profile.facts["asleep"], rel=0.2
    )
    assert profile.of("Object#napping", "total_cpu_ns") < 15e6
    spent = profile.of("Object#spin", "total_cpu_ns") + (
        profile.of("(profiler)", "self_cpu_ns") or 0
    )
    assert spent == pytest.approx(profile.facts["busy"], rel=0.2)


@pytest.mark.statistical
def test_a_long_native_call_keeps_its_time(ruby, mode):
    profile = ruby.record(
        """
        def following = nil
        text = "a" * 20_000_000
        report(spent: timed(:cpu) { 6.times { text.tr("a", "b").sum; following } })
        """,
        mode,
    )
    native = sum(profile.of(name, "total_cpu_ns") or 0 for name in ("String#tr", "String#sum"))
    assert native == pytest.approx(profile.facts["spent"], rel=0.25)
    assert (profile.of("Object#following", "total_cpu_ns") or 0) < native / 10


@pytest.mark.statistical
def test_a_wait_is_not_charged_to_the_work_after_it(ruby):
    profile = ruby.record(
        """
        other = Thread.new { sleep }
        report(took: timed { 4.times { sleep 0.08; spin(20) } })
        """,
        "samples",
    )
    main = """select sum(n.total_ns) from nodes n join functions f on f.id = n.function_id
              join threads t on t.id = n.thread
              where t.name = 'main' and function = 'Kernel#sleep'"""
    assert 0.8 * 320e6 < profile.value(main) < profile.facts["took"] - 0.5 * 80e6


@pytest.mark.statistical
def test_a_thread_that_gets_little_of_a_core_is_still_sampled(ruby):
    core = min(os.sched_getaffinity(0))
    profile = ruby.record(
        """
        rivals = Array.new(3) { spawn("while kill -0 #{$$} 2>&-; do :; done") }
        spin(100)
        rivals.each { Process.kill("KILL", _1) }
        """,
        *("samples", "--rate=50"),
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    )
    assert profile.of("Object#spin", "total_cpu_ns") > 50e6


@pytest.mark.statistical
@pytest.mark.parametrize("features", ["samples", "calls,samples"])
def test_samples_find_the_busy_line(ruby, features):
    profile = ruby.record(
        """
        def work
          i = 0
          i += 1 while i < 2_000 # light
          i += 1 while i < 60_000 # heavy
        end
        stop = cpu + 150_000_000
        work while cpu < stop
        """,
        features,
    )
    busiest = "select function, site_line from lines order by samples desc limit 1"
    assert profile.rows(busiest) == [("Object#work", profile.line("# heavy"))]


@pytest.mark.statistical
def test_samples_that_take_longer_than_the_interval_keep_their_weight(ruby):
    profile = ruby.record(
        """
        def dive(n, &) = n == 0 ? yield : dive(n - 1, &)
        idle = Array.new(20) { Thread.new { dive(1900) { sleep } } }
        Thread.pass until idle.all?(&:stop?)
        dive(1900) { report(spent: timed(:cpu) { spin(150) }) }
        """,
        "samples",
        "--rate=10000",
    )
    assert profile.of("Object#spin", "total_cpu_ns") == pytest.approx(
        profile.facts["spent"], rel=0.25
    )


@pytest.mark.statistical
@pytest.mark.parametrize("features", ["samples", "samples,gc", "calls"])
def test_time_in_collections_and_finalisers_is_theirs(ruby, features):
    profile = ruby.record(
        """
        def finalise = proc { spin(2) }
        def doomed = ObjectSpace.define_finalizer(Object.new, finalise)
        kept = Array.new(300_000) { [] }
        GC.start
        20.times { doomed }
        before = GC.total_time
        8.times { GC.start }
        report(collecting: GC.total_time - before, kept: kept.size)
        """,
        features,
    )
    collecting = profile.facts["collecting"]
    assert profile.of("(gc)", "total_cpu_ns") > 0.6 * collecting
    assert (profile.of("GC.start", "self_cpu_ns") or 0) < 0.3 * collecting
    assert profile.of("block in Object#finalise", "total_cpu_ns") > 0


@pytest.mark.statistical
def test_setting_the_hooks_up_is_not_the_programs_time(ruby):
    profile = ruby.with_module(
        """
        kept = Array.new(100) { RubyVM::InstructionSequence.compile("->(x) { x + 1 }\\n" * 500) }
        GC.start(immediate_sweep: false)
        VMScope.profile(record: "calls", clock: "exact", output: "profile.vms") { nil }
        """
    )
    own = "select total(self_ns) from functions where kind != 'phase'"
    assert profile.value(own) < profile.of("(profiler)", "self_ns")


def test_sleeps_reads_and_selects_are_not_cut_short(ruby):
    profile = ruby.record(
        """
        reader, writer = IO.pipe
        Thread.new { spin(60); sleep 0.2; writer.write("x") }
        report(slept: timed { sleep 0.1 }, selected: timed { IO.select([], [], [], 0.05) },
               read: reader.sysread(1))
        """,
        "samples,gc,locks",
    )
    assert profile.facts["slept"] >= 100e6
    assert profile.facts["selected"] >= 50e6
    assert profile.facts["read"] == "x"


# A shared machine changes the shares from run to run by more than the error that is allowed. So the
# run's own clock is the truth here, and bench/ruby compares with unprofiled runs.
@pytest.mark.statistical
@pytest.mark.parametrize(
    "version, flags, route",
    [
        *((version, [], route) for version in RUBIES for route in ROUTES),
        ("3.1", ["--yjit"], "perf"),
        ("4.0", ["--yjit"], "perf"),
        ("4.0", ["--yjit"], "timer-one-core"),
    ],
    ids=str,
)
def test_mixed_work_has_its_true_shares_by_default(tmp_path, version, flags, route):
    seconds = 1.5 if "timer" in route else 0.6
    program = [RUBIES[version], *flags, ROOT / "bench/ruby/mixed.rb", seconds]

    def measure():
        profile = record(tmp_path, [*ROUTES[route], *program], "--quiet")
        own = {name: float(time) for name, time in map(str.split, profile.run.stdout.splitlines())}
        cpu = dict(profile.rows("select function, total_cpu_ns from functions"))
        assert len(own) == 6
        return {name: cpu[name] for name in own}, own

    assert_shares_agree(measure, points=2)


def test_times_with_calls_are_marked_as_distorted(ruby):
    program = "def work = spin(20)\nwork\n"
    marks = "select distinct distorted from functions"
    assert ruby.record(program, "calls").rows(marks) == [(1,)]
    assert ruby.record(program, None).rows(marks) == [(0,)]


@pytest.mark.statistical
@pytest.mark.parametrize("route", ROUTES)
def test_short_work_between_sleeps_keeps_its_cpu_time(ruby, route):
    profile = ruby.record(
        """
        def work = spin(0.5)
        def rest = sleep(0.002)
        300.times { work; rest }
        """,
        None,
        through=ROUTES[route],
    )
    work = profile.of("Object#work", "total_cpu_ns")
    assert work > 120e6
    assert profile.of("Object#rest", "total_cpu_ns") < 0.15 * work
    assert profile.of("Object#rest", "total_ns") > 450e6


@pytest.mark.statistical
@pytest.mark.parametrize("route", ["perf", "timer-one-core"])
def test_threads_that_live_two_milliseconds_have_their_work(ruby, route):
    profile = ruby.record(
        """
        def brief = spin(2)
        report(spent: Array.new(200) { Thread.new { timed(:cpu) { brief } }.value }.sum)
        """,
        None,
        through=ROUTES[route],
    )
    assert profile.of("Object#brief", "total_cpu_ns") == pytest.approx(
        profile.facts["spent"], rel=0.2
    )


@pytest.mark.statistical
@pytest.mark.parametrize(
    "features, flags", [(None, []), (None, ["--yjit"]), ("calls", [])], ids=str
)
def test_a_line_that_calls_a_slow_library_function_is_the_hottest(ruby, features, flags):
    profile = ruby.record(
        """
        require "shellwords"
        def handle(text)
          20.times { nil }
          Shellwords.split(text) # slow
          20.times { nil }
        end
        stop = cpu + 120_000_000
        while cpu < stop
          handle("some 'quoted words' " * 100) # outer
        end
        """,
        features,
        flags=flags,
    )
    hottest = "select site_line from lines where function = '{}' order by total_cpu_ns desc limit 1"
    assert profile.value(hottest.format("Object#handle")) == profile.line("# slow")
    assert profile.value(hottest.format("<main>")) == profile.line("# outer")
