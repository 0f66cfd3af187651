"""Where time goes, with calls and with samples."""

import os

import pytest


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
