"""Threads, locks and Ractors."""

import pytest


def test_threads_have_their_names_and_parents(ruby, mode):
    profile = ruby.record(
        """
        def named(name) = Thread.current.name = name
        Thread.new do
          named("child")
          Thread.start { named("grandchild") }.join
          Class.new(Thread).new { named("subclassed") }.join
        end.join
        """,
        mode,
    )
    family = "select t.name, p.name from threads t left join threads p on p.id = t.parent"
    assert dict(profile.rows(family)) == {
        "main": None,
        "child": "main",
        "grandchild": "child",
        "subclassed": "child",
    }


def test_a_thread_that_is_killed_or_fails_stops_gaining_time(ruby, mode):
    profile = ruby.record(
        """
        Thread.report_on_exception = false
        lived = timed do
          killed = Thread.new { sleep }
          Thread.pass until killed.stop?
          killed.kill.join
          Thread.new { raise "failed" }.join rescue nil
        end
        report(lived:, later: timed { spin(300) })
        """,
        mode,
    )
    longest = """select coalesce(max(total), 0) from (select sum(self_ns) total from nodes
        where thread in (select id from threads where parent is not null) group by thread)"""
    assert profile.value("select count(*) from threads where kind != 'foreign'") == 3
    assert profile.value(longest) < profile.facts["lived"] + profile.facts["later"] / 2


@pytest.mark.statistical
def test_one_thread_can_be_chosen_by_name(ruby):
    profile = ruby.record(
        """
        def chosen = spin(60)
        def other = spin(60)
        Thread.new { Thread.current.name = "worker"; chosen }.join
        other
        """,
        "samples",
        "--thread=worker",
    )
    assert profile.of("Object#chosen", "total_cpu_ns") > 30e6
    assert profile.of("Object#other", "total_cpu_ns") is None


def test_calls_on_many_threads_are_exact(ruby):
    profile = ruby.record(
        """
        def step = Thread.pass
        def worker = 200.times { step }
        10.times { Array.new(20) { Thread.new { worker } }.each(&:join) }
        """,
        "calls,samples,alloc,live,locks",
    )
    assert profile.callers("Object#step") == {"block in Object#worker": 40_000}
    assert profile.value("select count(*) from threads where kind != 'foreign'") == 201


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("kind", ["Thread::Mutex", "Monitor"])
def test_lock_waits_are_reported_within_a_tenth(ruby, mode, kind):
    profile = ruby.record(
        f"""
        require "monitor"
        def contend(lock) = timed {{ lock.synchronize {{ nil }} }}
        lock = {kind}.new
        waited = Array.new(2) do
          holder = Thread.new {{ lock.synchronize {{ sleep 0.1 }} }}
          Thread.pass until holder.stop?
          contend(lock).tap {{ holder.join }}
        end
        100.times {{ contend(lock) }}
        report(waited: waited.sum)
        """,
        f"{mode},locks",
    )
    [(lock, waits, wait_ns)] = profile.rows(
        "select lock, sum(waits), sum(wait_ns) from locks where lock != 'global VM lock' group by 1"
    )
    assert (lock, waits) == (f"{kind} #1", 2)
    assert wait_ns == pytest.approx(profile.facts["waited"], rel=0.1)
    if mode == "calls":
        assert profile.of(f"{kind}#synchronize") == 104


def test_wrapped_locks_behave_as_before(ruby):
    program = """
        require "monitor"
        def attempt = (yield rescue "#{$!.class}: #{$!.message}")
        mutex, monitor = Mutex.new, Monitor.new
        p mutex.synchronize { 1 }, monitor.synchronize { monitor.mon_synchronize { 2 } }
        p attempt { mutex.synchronize }, attempt { mutex.lock.lock }, attempt { mutex.lock(1) }
        p attempt { monitor.synchronize { raise "inside" } }, monitor.mon_locked?, monitor.enter
        trap("USR1") { p attempt { Mutex.new.lock } }
        Process.kill("USR1", $$)
        p mutex.instance_variables, Mutex.instance_methods(false).sort
        """
    plain = ruby.with_module(program).run
    wrapped = ruby.record(program, "samples,locks", flags=["-w"]).run
    assert (wrapped.stdout, wrapped.stderr) == (plain.stdout, plain.stderr)


@pytest.mark.statistical
def test_waits_for_the_global_lock_are_reported(new_ruby, mode):
    profile = new_ruby.record(
        """
        def napping = sleep(0.01)
        done = false
        hog = Thread.new { spin(1) until done }
        Thread.pass
        report(waited: timed { 3.times { napping } } - 30_000_000)
        done = true
        """,
        f"{mode},locks",
    )
    waits = """select sum(wait_ns) from locks
               where lock = 'global VM lock' and function = 'Object#napping'"""
    assert profile.value(waits) == pytest.approx(profile.facts["waited"], rel=0.1)


@pytest.mark.statistical
def test_the_default_shows_waits_for_the_global_lock_and_who_held_it(ruby):
    profile = ruby.record(
        """
        def fetch = sleep(0.001) # waits
        done = false
        Thread.new { Thread.current.name = "hog"; spin(1) until done }
        Thread.pass
        report(waited: timed { 4.times { fetch } })
        done = true
        """,
        None,
    )
    waits = f"""select sum(time_ns) from states where state = 'global-lock'
                and function = 'Object#fetch' and site_line = {profile.line("# waits")}"""
    assert profile.value(waits) == pytest.approx(profile.facts["waited"], rel=0.2)
    assert "held by thread hog" in profile.report()


@pytest.mark.statistical
@pytest.mark.parametrize("kind", ["Mutex", "Monitor"])
def test_the_default_tells_a_wait_for_a_lock_from_other_waits(ruby, kind):
    profile = ruby.record(
        f"""
        require "monitor"
        def holding(lock) = lock.synchronize {{ sleep 0.2 }}
        def contending(lock) = lock.synchronize {{ nil }}
        lock = {kind}.new
        holder = Thread.new {{ holding(lock) }}
        Thread.pass until holder.stop?
        contending(lock)
        """,
        None,
    )
    waits = "select function from states where state = 'lock' group by 1 having sum(time_ns) > 1e8"
    assert profile.rows(waits) == [("Object#contending",)]


def test_the_threads_that_ruby_starts_for_itself_are_marked(ruby):
    profile = ruby.record(
        """
        require "timeout"
        Timeout.timeout(5) { sleep 0.05 }
        Process.detach(spawn("sleep 0.05")).join
        Thread.new { Thread.current.name = "Timeout" }.join
        """,
        None,
    )
    kinds = "select kind, count(*) from threads where kind != 'foreign' group by 1"
    assert dict(profile.rows(kinds)) == {"program": 2, "service": 2}


def test_old_versions_say_that_the_global_lock_is_hidden(old_ruby):
    assert "global VM lock are unavailable" in old_ruby.record("", "locks").notes()


@pytest.mark.statistical(only_bounds=True)
def test_a_frame_that_changes_while_it_is_sampled_does_no_harm(ruby):
    # A comparison leaves its class on the stack, just where the C method's entry was.
    profile = ruby.record(
        """
        cores = `taskset -pc #{$$}`.split(":").last.scan(/[0-9]+/)
        Dir.each_child("/proc/self/task") do |thread|
          core = thread.to_i == $$ ? cores.first : cores.last
          moved = system("taskset", "-pc", core, thread, %i[out err] => File::NULL)
          raise "taskset failed" if !moved && File.exist?("/proc/self/task/#{thread}")
        end
        class Thing; end
        Thing.new
        def churn(k) = (i = 0; (k.itself; k == k; k.itself; k == k; i += 1) while i < 10_000)
        Thread.new { loop { churn(Thing) } }
        sleep 0.5
        """,
        "samples,alloc",
        "--rate=10000",
        env={"RUBY_MN_THREADS": "1"},
    )
    assert profile.of("Object#churn", "samples") > 0


@pytest.mark.statistical
def test_threads_that_share_os_threads_are_sampled(new_ruby):
    profile = new_ruby.record(
        """
        def count = (i = 0; i += 1 while i < 3_000_000)
        def process = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond)
        report(spent: timed(:process) { Array.new(3) { Thread.new { count } }.each(&:join) })
        """,
        "samples",
        env={"RUBY_MN_THREADS": "1"},
    )
    # The process's clock also counts the service thread, whose share grows on a busy machine.
    recorded = profile.value("select sum(self_cpu_ns) from functions")
    assert 0.4 < recorded / profile.facts["spent"] < 1.3
    assert profile.of("Object#count", "total_cpu_ns") > 0.7 * recorded


@pytest.mark.parametrize("features", ["calls,live,gc,locks,types", "samples,live,gc,locks"])
def test_ractors_run_and_what_is_missing_is_reported(ruby, features):
    profile = ruby.record(
        """
        Warning[:experimental] = false
        def work = Array.new(30_000) { _1.to_s }.size
        ractors = Array.new(3) do
          Ractor.new { Thread.new { Mutex.new.synchronize { GC.start; work } }.value }
        end
        own = work
        report(total: own + ractors.sum { _1.respond_to?(:value) ? _1.value : _1.take })
        """,
        features,
    )
    assert profile.facts == {"total": 120_000}
    assert "Only the main Ractor" in profile.notes()
    if ruby.version < "4.0":
        assert "only until the first Ractor" in profile.notes()
    else:
        assert profile.losses()["allocations in other Ractors"] >= 90_000
