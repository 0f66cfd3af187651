"""Allocations, live objects and collections."""

import pytest

AT_EXIT = "census = (select id from censuses where reason = 'exit')"


def test_allocations_are_exact_by_class_and_line(ruby, mode):
    profile = ruby.record(
        """
        class Point; end
        def points(count)
          count.times do
            Point.new # point
          end
        end
        def text(n)
          "number #{n}" # text
        end
        points(12_345)
        777.times { text(nil) }
        list = [1, 2, rand] # top level
        """,
        f"{mode},alloc",
    )

    def sites(kind):
        return profile.rows(
            f"select function, site_line, sum(count) from allocations where type = '{kind}' "
            "group by 1, 2"
        )

    [(_, line, count)] = sites("Point")
    assert (line, count) == (profile.line("# point"), 12_345)
    assert ("Object#text", profile.line("# text"), 777) in sites("String")
    assert ("<main>", profile.line("# top level"), 1) in sites("Array")


def test_lines_of_freed_code_are_not_given_to_new_code(ruby):
    profile = ruby.record(
        """
        class Point; end
        200.times { |n| eval("Point.new", nil, "made.rb", n + 1); GC.start(full_mark: n % 20 == 0) }
        """,
        "calls,alloc",
    )
    lines = "select site_line, sum(count) from allocations where type = 'Point' group by 1"
    assert profile.rows(lines) == [(n, 1) for n in range(1, 201)]


@pytest.mark.statistical
def test_sampled_allocations_are_marked_as_estimates(ruby):
    profile = ruby.record(
        "class Point; end\n200_000.times { Point.new }\n", "samples,alloc", "--alloc-rate=2K"
    )
    [(count, estimated)] = profile.rows(
        "select sum(count), min(estimated) from allocations where type = 'Point'"
    )
    assert (count, estimated) == (pytest.approx(200_000, rel=0.1), 1)


def test_the_census_is_right_across_compaction(ruby, mode):
    profile = ruby.record(
        """
        class Kept; end
        class Dropped; end
        $kept = []
        def fill
          20_000.times do
            $kept << Kept.new # kept
            3.times { $kept << Dropped.new }
          end
        end
        fill
        $kept.select! { Kept === _1 }
        GC.compact
        $kept.fill(nil, 15_000)
        20_000.times { Dropped.new }
        GC.compact
        report(moved: GC.stat(:total_moved_objects))
        """,
        f"{mode},live",
    )
    assert profile.facts["moved"] > 1000
    live = f"select site_line, sum(count) from live where {AT_EXIT} and type = '{{}}' group by 1"
    [(line, count)] = profile.rows(live.format("Kept"))
    # Ruby scans the machine stack conservatively, so a few dropped objects may stay.
    assert (line, count) == (profile.line("# kept"), pytest.approx(15_000, abs=5))
    assert sum(count for _, count in profile.rows(live.format("Dropped"))) <= 5


def test_a_census_counts_what_objects_hold_outside_the_heap(ruby):
    profile = ruby.record('$big = Array.new(10) { "x" * 1_000_000 } # big\n', "samples,live")
    largest = (
        f"select type, site_line, bytes / 1000000 from live where {AT_EXIT} order by bytes desc"
    )
    assert profile.rows(largest + " limit 1") == [("String", profile.line("# big"), 10)]
    assert profile.value(f"select sum(count) from live where {AT_EXIT} and type = 'Class'") > 200
    assert "paused" not in profile.report()


def test_frees_are_told_apart_by_age(ruby):
    profile = ruby.record(
        """
        class Young; end
        class Survivor; end
        class Old; end
        def make(kind) = Array.new(1000) { kind.new }
        GC.start
        GC.disable
        old = make(Old)
        4.times { GC.start }
        survivors = make(Survivor)
        GC.start
        make(Young).clear
        [old, survivors].each(&:clear)
        GC.start
        """,
        "samples,live,gc",
    )
    ages = """select type, age from frees where type in ('Young', 'Survivor', 'Old')
              and gc is not null group by 1, 2 having sum(count) > 990"""
    assert dict(profile.rows(ages)) == {"Young": "young", "Survivor": "survivor", "Old": "old"}


def test_collections_have_their_kind_cause_phases_and_figures(ruby, mode):
    profile = ruby.record(
        """
        def stats = GC.stat.values_at(:minor_gc_count, :major_gc_count, :total_freed_objects)
        GC.start
        before = stats
        $kept = Array.new(100_000) { [] }
        300_000.times { [] }
        GC.start(full_mark: false)
        GC.start
        minor, major, freed = stats.zip(before).map { _1 - _2 }
        report(minor:, major:, freed:, marked: GC.stat(:heap_marked_slots))
        """,
        f"{mode},gc",
    )
    facts = profile.facts
    after_first = "from gcs where seq > (select min(seq) from gcs where cause like 'method%')"
    assert profile.rows(
        f"select sum(not is_full), sum(is_full), sum(cleared_objects) {after_first}"
    ) == [(facts["minor"], facts["major"], facts["freed"])]
    assert profile.rows("select cause, retained_objects from gcs order by seq desc limit 1") == [
        ("method, major by force", facts["marked"])
    ]
    assert profile.value("select count(*) from gcs where cause like 'newobj%'") > 0
    assert profile.value("select sum(promoted_objects) from gcs") > 1000
    phases = profile.rows("select name, parent from phases where name in ('mark', 'sweep')")
    assert sorted(phases) == [("mark", "(gc)"), ("sweep", "(gc)")]


@pytest.mark.parametrize("features", ["calls,live,types,locks", "samples,live"])
def test_profiling_keeps_nothing_alive(ruby, features):
    profile = ruby.record(
        """
        weak = ObjectSpace::WeakMap.new
        finalised = 0
        count = proc { finalised += 1 }
        def use(object) = object.work
        def make
          klass = Class.new { def work = spin(1) }
          klass.new.tap { use(_1) }
        end
        100.times do
          object = make
          weak[object.class] = true
          ObjectSpace.define_finalizer(object, count)
        end
        100.times { weak[Thread.new { nil }.join] = true }
        sleep 0.25
        spin(10)
        3.times { GC.start }
        report(left: weak.keys.size, finalised:)
        """,
        features,
    )
    assert profile.facts["left"] <= 10
    assert profile.facts["finalised"] >= 95


@pytest.mark.parametrize("features", ["calls,live,gc,types,locks,trace", "samples,live,gc,jit"])
def test_a_run_under_gc_stress_with_compaction_is_recorded(ruby, features):
    profile = ruby.record(
        """
        class Node
          def grow(n) = Fiber.new { Fiber.yield("node #{n}") }.resume
        end
        GC.auto_compact = true
        before = GC.count
        GC.stress = true
        $nodes = Array.new(8) { |n| Node.new.tap { _1.grow(n) } }
        Thread.new { Class.new { def fresh = [1] }.new.fresh }.join
        GC.stress = false
        report(collections: GC.count - before, compactions: GC.stat(:compact_count))
        """,
        features,
    )
    assert profile.facts["compactions"] > 20
    assert profile.value("select count(*) from gcs") >= profile.facts["collections"]
    assert profile.value(f"select sum(count) from live where {AT_EXIT} and type = 'Node'") == 8


def test_samples_are_named_safely_while_a_compaction_hides_pages(ruby):
    profile = ruby.record(
        """
        GC.auto_compact = true
        def compact(n) = eval("def made#{n} = (spin(0.3); GC.compact); made#{n}")
        60.times { compact(_1) }
        60.times { |n| GC.start(immediate_sweep: false); eval("-> { sleep 0.002 }").call }
        puts "survived"
        """,
        None,
        "--rate=10000",
    )
    assert profile.run.stdout == "survived\n"
