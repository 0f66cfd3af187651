"""The VMScope module and the Rack middleware."""

import pytest
from harness import vmscope


def test_the_block_form_gives_results_and_writes_a_profile(ruby):
    profile = ruby.with_module("""
        def work = Object.new
        work
        options = { record: %i[calls alloc], output: "profile.vms" }
        results = VMScope.profile(**options) { 7.times { work } }
        work
        found = results.find { _1.name == "Object#work" }
        report(calls: found.calls, file: found.file, line: found.line,
               samples: found.samples.inspect, recording: VMScope.recording?,
               own: results.count { _1.name.include?("VMScope") })
        """)
    assert profile.facts == {
        "calls": 7,
        "file": "app.rb",
        "line": profile.line("def work"),
        "samples": "nil",
        "recording": False,
        "own": 0,
    }
    assert profile.of("Object#work") == 7
    assert profile.run.stderr == ""


def test_recording_starts_deep_in_a_stack_and_outlives_it(ruby):
    profile = ruby.with_module("""
        def leaf = nil
        def start = VMScope.start(record: "calls", output: "profile.vms")
        def dive(n) = n == 0 ? start : ([1].each { dive(n - 1) }; leaf)
        def waiting(queue) = queue.pop
        queue = Queue.new
        waiter = Thread.new { waiting(queue); leaf }
        Thread.pass until waiter.stop?
        Fiber.new { dive(10); Fiber.yield }.resume
        leaf
        queue << 1
        waiter.join
        """)
    assert profile.callers("Object#leaf") == {"Object#dive": 10, "<main>": 1, "block in <main>": 1}
    assert profile.of("Object#dive") == 0
    assert profile.losses() == {}


def test_every_misuse_has_a_clear_result(ruby):
    run = ruby.with_module("""
        def attempt
          yield
          puts "fine"
        rescue VMScope::Error => e
          puts e.message
        end
        attempt { VMScope.stop }
        attempt { VMScope.start(record: "colours") }
        attempt { VMScope.start(speed: 3) }
        attempt { VMScope.start }
        attempt { VMScope.start }
        attempt { VMScope.resume }
        attempt { VMScope.census }
        attempt { VMScope.pause }
        attempt { VMScope.pause }
        attempt { VMScope.stop }
        attempt { VMScope.stop }
        attempt { VMScope.save("missing/profile.vms") }
        attempt { VMScope.start }
        """).run
    words = ["no recording", "colours", "speed", "fine", "already", "not paused", "live", "fine"]
    words += ["already", "fine", "stopped", "missing/profile.vms", "fine"]
    lines = run.stdout.lower().splitlines()
    assert [line for word, line in zip(words, lines, strict=True) if word not in line] == []


@pytest.mark.parametrize("pause", ["", "sleep 0.15"])
def test_nothing_is_counted_while_paused(ruby, pause):
    profile = ruby.with_module(f"""
        def work = nil
        def calls(reset: false) = VMScope.results(reset:).find {{ _1.name == "Object#work" }}.calls
        def pausing = (VMScope.pause; {pause}; work)
        def resuming = (VMScope.resume; work)
        VMScope.start(record: "calls", flush: 0.02)
        work
        pausing
        resuming
        first = calls(reset: true)
        3.times {{ work }}
        report(first:, second: calls)
        VMScope.stop
        VMScope.save("profile.vms")
        """)
    assert profile.facts == {"first": 2, "second": 3}
    assert profile.callers("Object#work") == {
        "<main>": 1,
        "Object#resuming": 1,
        "block in <main>": 3,
    }


@pytest.mark.statistical(only_bounds=True)
def test_regions_nest_follow_their_fiber_and_end_with_exceptions(ruby, mode):
    profile = ruby.record(
        """
        def inside = spin(25)
        def outside = spin(25)
        fiber = Fiber.new do
          VMScope.region(:outer) { Fiber.yield; VMScope.region("inner") { inside } }
        end
        fiber.resume
        VMScope.region("failing") { raise "oops" } rescue nil
        outside
        fiber.resume
        report(value: VMScope.region("plain") { 42 })
        """,
        mode,
    )
    assert profile.facts == {"value": 42}
    assert profile.value("select kind from functions where function = 'inner'") == "region"
    assert profile.callers("Object#outside").keys() == {"<main>"}
    inside = profile.of("Object#inside", "total_ns")
    assert profile.of("outer", "total_ns") >= profile.of("inner", "total_ns") >= inside > 0


def test_two_censuses_show_a_leak(ruby):
    profile = ruby.record(
        """
        class Leak; end
        $leaks = Array.new(100) { Leak.new }
        VMScope.census
        $leaks += Array.new(900) { Leak.new }
        VMScope.census
        """,
        "live",
    )
    counts = """select sum(l.count) from live l join censuses c on c.id = census
                where reason = 'request' and type = 'Leak' group by census order by time_ns"""
    assert profile.rows(counts) == [(100,), (1000,)]


def test_the_middleware_makes_each_request_a_region(ruby):
    profile = ruby.record(
        """
        $LOAD_PATH.concat(Dir["/usr/share/rubygems-integration/all/gems/rack-2*/lib"])
        require "rack"
        def respond = [200, { "Content-Type" => "text/plain" }, ["ok"]]
        app = Rack::Builder.app { use VMScope::Rack; run ->(_) { respond } }
        def request(app, verb, path) = app.call("REQUEST_METHOD" => verb, "PATH_INFO" => path)[0]
        statuses = ["/users/1", "/users/22", "/v2/caf\\xE9"].map { request(app, "GET", _1) }
        statuses << request(app, "POST", "/files/0a1b2c3d-0000-4000-8000-0123456789ab.json")
        1100.times { request(app, "GET", "/scan#{_1}") }
        report(statuses:)
        """,
        "calls",
    )
    assert profile.facts == {"statuses": [200] * 4}
    regions = dict(profile.rows("select function, calls from functions where kind = 'region'"))
    assert (regions["GET /users/:id"], regions["POST /files/:id.json"]) == (2, 1)
    assert (len(regions), regions["(other requests)"]) == (1001, 103)


def test_the_trace_holds_calls_failures_fibers_allocations_and_marks(ruby):
    profile = ruby.record(
        """
        class Point; end
        def pair(left, right) = Point.new
        def untraced = nil
        VMScope.mark("begun")
        5.times { pair(1, 2) }
        Integer("x") rescue nil
        Fiber.new { Fiber.yield }.tap(&:resume).resume
        VMScope.tracing = false
        untraced
        VMScope.tracing = true
        GC.start
        """,
        "trace,live,gc",
    )
    events = profile.rows("select kind, function, detail from events")
    calls = [detail for kind, name, detail in events if (kind, name) == ("call", "Object#pair")]
    assert len(calls) == profile.of("Object#pair") == 5
    assert all("2" in str(detail) for detail in calls)
    assert "Object#untraced" not in {name for _, name, _ in events}
    text = vmscope("report", profile.path, "--view=events", "--limit=100000").stdout
    for word in ("begun", "ArgumentError", "Point", "restore", "death"):
        assert word in text


def test_a_region_and_live_objects_last_through_a_pause_without_hooks(ruby):
    profile = ruby.with_module("""
        Thing = Struct.new(:number)
        def work = nil
        def make(count) = Array.new(count) { Thing.new(_1) }
        def pausing = (VMScope.pause; sleep 0.15; $dropped.clear; GC.start; $late = make(1000))
        def resuming = (VMScope.resume; work)
        def outer = VMScope.region("open") { work; pausing; resuming }
        VMScope.start(record: "calls,live", flush: 0.02, paused: true)
        work
        VMScope.resume
        $kept = make(10)
        $dropped = make(500)
        outer
        VMScope.stop
        VMScope.save("profile.vms")
        """)
    assert profile.callers("Object#work") == {"block in Object#outer": 1, "Object#resuming": 1}
    assert profile.rows(
        "select count(*) from nodes join functions on functions.id = function_id"
        " where function = 'block in Object#outer'"
    ) == [(1,)]
    things = profile.value(
        "select sum(count) from live where type = 'Thing'"
        " and census = (select id from censuses where reason = 'exit')"
    )
    assert 10 <= things <= 15  # The machine stack may still point to a few.
