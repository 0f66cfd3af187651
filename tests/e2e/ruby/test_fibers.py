"""Fibers as tasks: their callers, their awaits and their regions."""

from pathlib import Path

import pytest
from harness import vmscope

SCHEDULER = Path(__file__).parent / "programs/scheduler.rb"


@pytest.fixture(params=["resume", "transfer"])
def scheduled(request, ruby):
    """Records a program in which `run` sets a scheduler, of one style or the other."""

    def record(source, features, *options, **more):
        start = f"""
        require "{SCHEDULER}"
        def run
          Fiber.set_scheduler(Scheduler.new(:{request.param}))
          yield
          Fiber.set_scheduler(nil)
        end"""
        return ruby.record(start + source, features, *options, **more)

    return record


def paths_to(profile, function, column="total_ns"):
    """The call paths of `function` that have some of that figure, outermost frame first."""
    names = dict(profile.rows("select id, function from functions"))
    nodes = {row[0]: row[1:] for row in profile.rows("select id, parent, function_id from nodes")}
    found = set()
    for (node,) in profile.rows(f"select id from nodes where {column} > 0"):
        path = []
        while node is not None:
            node, own = nodes[node]
            path.insert(0, names.get(own))
        if path[-1] == function:
            found.add(tuple(name for name in path if name and name != "(thread)"))
    return found


def regions_of(profile, column):
    return dict(profile.rows(f"select name, {column} from regions"))


def test_a_resumed_fiber_has_its_real_callers_in_samples_and_allocations(ruby):
    profile = ruby.record(
        """
        class Item; end
        def produce(out) = loop { spin(10); sleep 0.02; out << Item.new }
        def first(items) = items.next
        def second(items) = items.next
        items = Enumerator.new { produce(_1) }
        3.times { first(items); 2.times { second(items) } }
        """,
        "samples,alloc",
    )
    for function in ("Object#spin", "Kernel#sleep"):
        paths = paths_to(profile, function)
        assert all(path[0] == "<main>" and "Enumerator#next" in path for path in paths)
        assert {name for path in paths for name in path} >= {"Object#first", "Object#second"}
    made = "select sum(count) from allocations where type = 'Item' group by node order by 1"
    assert profile.rows(made) == [(3,), (6,)]
    assert profile.of("Object#produce", "await_ns") is None


@pytest.mark.statistical(only_bounds=True)
def test_a_fiber_awaits_at_its_line_and_the_thread_keeps_its_own_time(scheduled, mode):
    profile = scheduled(
        """
        def fetch = sleep(0.1) # awaits
        def handle = fetch
        awaited = []
        elapsed = timed { run { 10.times { Fiber.schedule { awaited << timed { handle } } } } }
        report(awaited: awaited.sum, elapsed:)
        """,
        mode,
    )
    line = f"select await_ns from lines where site_line = {profile.line('# awaits')}"
    assert 0.5e9 <= profile.value(line + " and file = 'app.rb'") <= profile.facts["awaited"]
    assert profile.of("Object#handle", "await_ns") == profile.of("Object#fetch", "await_ns")
    assert profile.of("Object#fetch", "total_ns") < profile.facts["elapsed"] / 2
    assert profile.value("select sum(count) from tasks") == 10
    assert profile.losses() == {}


@pytest.mark.statistical(only_bounds=True)
def test_generators_are_parked_under_a_scheduler_too(scheduled, mode):
    profile = scheduled(
        """
        def enumerate(out) = loop { out << spin(10) }
        def generate = loop { Fiber.yield(spin(10)) }
        def consume(items, numbers) = 4.times { items.next; numbers.resume; sleep 0.02 }
        run { Fiber.schedule { consume(Enumerator.new { enumerate(_1) }, Fiber.new { generate }) } }
        """,
        mode,
    )
    assert profile.of("Object#consume", "await_ns") >= 40e6
    for generator in ("Object#enumerate", "Object#generate"):
        assert not profile.of(generator, "await_ns")
        assert any("Object#consume" in path for path in paths_to(profile, generator))


INTERLEAVED = """
        def busy = 5.times { spin(30); sleep 0.001 }
        def waiting = 5.times { spin(3); sleep 0.06 }
        def helper = (spin(20); sleep 0.01)
        took = {}
        run do
          Fiber.schedule { took[:busy] = timed { VMScope.region("busy") { busy } } }
          Fiber.schedule do
            took[:waiting] = timed do
              VMScope.region("waiting") { Fiber.schedule { helper }; waiting }
            end
          end
        end
        report(**took)
        """


@pytest.mark.statistical(only_bounds=True)
def test_interleaved_requests_keep_their_own_work_and_waits(scheduled, mode):
    profile = scheduled(INTERLEAVED, mode)
    assert regions_of(profile, "count") == {"busy": 1, "waiting": 1}
    for function, region in {"busy": "busy", "waiting": "waiting", "helper": "waiting"}.items():
        paths = paths_to(profile, f"Object#{function}", "await_ns")
        assert {frozenset({"busy", "waiting"} & set(path)) for path in paths} == {
            frozenset({region})
        }
        assert not any("Scheduler#close" in path for path in paths)
        # A sample can land between a switch of fibers and Ruby's news of it.
        sql = f"select total_ns from functions where function = 'Object#{function}'"
        inside_ns = int(vmscope("query", profile.path, sql, "--region", region).stdout)
        assert inside_ns > 0.8 * profile.value(sql)


@pytest.mark.statistical
def test_interleaved_requests_have_their_true_times(scheduled):
    profile = scheduled(INTERLEAVED, None)
    assert regions_of(profile, "total_ns") == pytest.approx(profile.facts, rel=0.1)
    assert regions_of(profile, "cpu_ns") == pytest.approx({"busy": 150e6, "waiting": 35e6}, rel=0.3)


def test_a_region_passes_to_the_fibers_made_in_it_and_to_no_others(ruby, mode):
    profile = ruby.record(
        """
        def stranger = spin(20)
        def child = spin(20)
        older = Fiber.new { Fiber.yield; stranger }
        younger = VMScope.region("parent") { older.resume; Fiber.new { child } }
        older.resume
        younger.resume
        """,
        mode,
    )
    assert {"parent" in path for path in paths_to(profile, "Object#child")} == {True}
    assert {"parent" in path for path in paths_to(profile, "Object#stranger")} == {False}
    assert regions_of(profile, "count") == {"parent": 1}


def test_a_fiber_that_fails_or_is_cancelled_ends_its_regions(scheduled, mode):
    profile = scheduled(
        """
        def cleanup = spin(20)
        def after = spin(20)
        def victim
          VMScope.region("cancelled") { Fiber.yield }
        ensure
          cleanup
        end
        def cancel(fiber) = (fiber.raise("stop") rescue nil; after)
        run { Fiber.schedule { cancel(Fiber.new { victim }.tap(&:resume)) } }
        """,
        mode,
    )
    assert regions_of(profile, "count") == {"cancelled": 1}
    assert {path[-2] for path in paths_to(profile, "Object#cleanup")} == {"Object#victim"}
    [path] = paths_to(profile, "Object#after")
    assert path[-2] == "Object#cancel" and "cancelled" not in path


@pytest.mark.statistical(only_bounds=True)
def test_a_fiber_that_blocks_the_loop_is_found_with_its_line(scheduled):
    profile = scheduled(
        """
        def blocking = spin(150) # blocks
        run do
          5.times { Fiber.schedule { 3.times { sleep 0.01 } } }
          Fiber.schedule { sleep 0.005; blocking }
        end
        """,
        None,
    )
    [(duration, ready)] = profile.rows(
        "select duration_ns, ready from stalls order by duration_ns desc limit 1"
    )
    assert duration >= 150e6 and ready >= 1


@pytest.mark.statistical(only_bounds=True)
def test_the_async_gem_has_awaits_by_default_and_keeps_yjit(old_ruby):
    profile = old_ruby.record(
        """
        require "async"
        def read(pipe) = pipe.read(1) # reads
        def nap = sleep(0.1)
        def count = (i = 0; i += 1 while i < 100_000)
        reader, writer = IO.pipe
        Async do |task|
          task.async { VMScope.region("reader") { read(reader) } }
          task.async { nap; writer.write("x"); 200.times { count } }
        end
        """,
        None,
        gems=True,
        flags=["--yjit"],
    )
    assert regions_of(profile, "await_ns")["reader"] >= profile.of("Object#nap", "await_ns") >= 5e7
    assert f"app.rb:{profile.line('# reads')}" in profile.report("--view=tasks")
    tiers = "select tier from tiers where function = 'Object#count' order by self_ns desc limit 1"
    assert profile.value(tiers) == "jit"


def test_a_million_short_tasks_leave_memory_flat(ruby):
    profile = ruby.record(
        f"""
        require "{SCHEDULER}"
        def resident = File.read("/proc/self/statm").split[1].to_i * 4096
        def batch(count)
          count.times do |n|
            fiber = Fiber.new {{ Fiber.yield if n % 50 == 0 }}
            fiber.resume unless n % 50 == 1
          end
        end
        Fiber.set_scheduler(Scheduler.new(:resume))
        VMScope.region("all") do
          batch(200_000)
          before = resident
          batch(800_000)
          report(growth: resident - before)
        end
        """,
        None,
    )
    assert profile.value("select sum(count) from tasks") == 1_000_000
    assert profile.facts["growth"] < 800_000 * 10
