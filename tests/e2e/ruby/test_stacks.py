"""The call tree under recursion, exceptions, fibers and continuations."""

import pytest
from harness import vmscope


def test_recursive_calls_are_exact_and_counted_once_in_totals(ruby):
    profile = ruby.record(
        """
        def fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2)
        def even(n) = n == 0 || odd(n - 1)
        def odd(n) = n != 0 && even(n - 1)
        fib(20)
        50.times { even(100) }
        """,
        "calls",
    )
    calls = [profile.of(f"Object#{name}") for name in ("fib", "even", "odd")]
    assert calls == [21891, 2550, 2500]
    assert profile.value("select max(total_ns) <= sum(self_ns) from functions") == 1
    assert profile.losses() == {}


def test_calls_after_an_exception_or_throw_have_the_right_parent(ruby):
    profile = ruby.record(
        """
        def after = nil
        def dive(n, &) = n == 0 ? yield : [1].each { [2].map { dive(n - 1, &) } }
        def rescuer(&)
          dive(20, &)
        rescue StandardError
          after
        end
        def catcher = (catch(:out) { dive(20) { throw :out } }; after)
        def breaker = (dive(20) { break }; after)
        def optional(value = raise) = value
        def endless = endless
        def overflower = (begin; endless; rescue SystemStackError; end; after)
        3.times do
          rescuer { raise "plain" }
          rescuer { Integer("from C") }
          rescuer { 1 / 0 }
          rescuer { optional }
          rescuer { nil.no_such_method }
          catcher
          breaker
        end
        overflower
        """,
        "calls",
    )
    assert profile.callers("Object#after") == {
        "Object#rescuer": 15,
        "Object#catcher": 3,
        "Object#breaker": 3,
        "Object#overflower": 1,
    }
    assert profile.losses() == {}


def test_a_million_tail_calls_keep_depth_bounded(ruby):
    profile = ruby.record(
        """
        options = { tailcall_optimization: true }
        RubyVM::InstructionSequence.compile(<<~RUBY, "tail.rb", nil, 1, options).eval
          def down(n)
            return if n == 0
            down(n - 1)
          end
        RUBY
        down(999_999)
        """,
        "calls",
    )
    assert profile.of("Object#down") == 1_000_000
    assert profile.value("select max(depth) from nodes") < 10


@pytest.mark.statistical(only_bounds=True)
def test_a_resumed_fiber_is_one_call_under_its_resumer(ruby):
    profile = ruby.record(
        """
        def step = nil
        def produce = loop { step; Fiber.yield }
        def first(fiber) = fiber.resume
        def second(fiber) = fiber.resume
        fiber = Fiber.new { produce }
        500.times { first(fiber); second(fiber) }
        sleep 0.2
        """,
        "calls",
    )
    assert profile.of("Object#produce") == 1
    assert profile.callers("Object#step") == {"block in Object#produce": 1000}
    assert profile.callers("block in <main>").keys() >= {"Fiber#resume"}
    paths = "select calls from nodes where function_id = (select id from functions where {})"
    assert profile.rows(paths.format("function = 'Object#step'")) == [(500,), (500,)]
    assert profile.of("Object#produce", "total_ns") < profile.of("Kernel#sleep", "total_ns")


def test_external_enumerators_run_under_next(ruby):
    profile = ruby.record(
        """
        def made(n) = n
        def used(n) = n
        def consume(numbers) = used(numbers.next)
        numbers = Enumerator.new { |out| 100.times { out << made(_1) } }
        100.times { consume(numbers) }
        """,
        "calls",
    )
    assert profile.callers("Object#used") == {"Object#consume": 100}
    assert profile.of("Object#made") == 100
    assert "Enumerator#next" in profile.callers("Enumerator#each")


def test_transfers_between_fibers_do_not_pile_up(ruby):
    profile = ruby.record(
        """
        def step = nil
        def after = nil
        def run(fibers) = (fibers[0].transfer; after)
        fibers = Array.new(3) do |n|
          Fiber.new { 1000.times { step; fibers[(n + 1) % 3].transfer } }
        end
        run(fibers)
        """,
        "calls",
    )
    assert profile.of("Object#step") == 3000
    assert profile.callers("Object#after") == {"Object#run": 1}
    assert profile.value("select max(depth) from nodes") < 10


def test_a_million_short_or_dropped_fibers_leave_memory_flat(ruby):
    program = """
        def resident = File.read("/proc/self/statm").split[1].to_i * 4096
        def work = nil
        def batch(count)
          count.times { |n| Fiber.new { work; Fiber.yield if n % 50 == 0 }.resume }
        end
        batch(200_000)
        before = resident
        batch(800_000)
        report(growth: resident - before)
        """
    profile = ruby.record(program, "calls")
    assert profile.of("Object#work") == 1_000_000
    assert profile.value("select count(*) from nodes") < 1000
    assert profile.facts["growth"] < 800_000 * 10


@pytest.mark.statistical(only_bounds=True)
def test_many_suspended_fibers_cost_little_memory_and_keep_their_frames(ruby):
    program = """
        def resident = File.read("/proc/self/statm").split[1].to_i * 4096
        def woken = nil
        def dive(n) = n == 0 ? (Fiber.yield; woken) : dive(n - 1)
        before = resident
        fibers = Array.new(5000) { Fiber.new { dive(100) }.tap(&:resume) }
        report(growth: resident - before)
        fibers.each(&:resume)
        """
    profile = ruby.record(program, "calls")
    assert profile.callers("Object#woken") == {"Object#dive": 5000}
    assert profile.of("Object#dive") == 5000 * 101
    assert profile.facts["growth"] - ruby.record(program, "samples").facts["growth"] < 5000 * 4096


def test_a_continuation_puts_its_stack_back(ruby):
    profile = ruby.record(
        """
        $VERBOSE = nil
        require "continuation"
        def landed = nil
        def capture = (callcc { $again = _1 }; landed)
        def jump = $again.call
        def count_down = ($left -= 1) >= 0
        def outer = capture
        def elsewhere = jump
        $left = 5
        outer
        elsewhere if count_down
        """,
        "calls",
    )
    assert profile.callers("Object#landed") == {"Object#capture": 6}
    assert profile.callers("Object#capture") == {"Object#outer": 1}
    assert profile.callers("Object#count_down") == {"<main>": 6}


def test_a_stack_100000_frames_deep_and_as_many_functions_can_be_reported(ruby):
    profile = ruby.record(
        """
        def dive(n) = n == 0 ? 0 : dive(n - 1)
        dive(100_000)
        100.times do |batch|
          names = Array.new(1000) { "f#{batch}_#{_1}" }
          Module.new { module_eval(names.map { "def self.#{_1} = 0; #{_1}\\n" }.join) }
        end
        """,
        "calls",
        env={"RUBY_THREAD_VM_STACK_SIZE": str(32 << 20)},
    )
    [(dives, functions, depth)] = profile.rows("""
        select (select calls from functions where function = 'Object#dive'),
               (select count(*) from functions where function like '#<Module>.f%'),
               (select max(depth) from nodes)""")
    assert (dives, functions) == (100_001, 100_000)
    assert depth > 100_000
    assert "Object#dive" in vmscope("report", profile.path, "--metric", "calls").stdout


@pytest.mark.statistical
def test_a_sampled_stack_past_the_limit_is_cut_and_marked(ruby):
    program = "def dive(n) = n == 0 ? spin(60) : dive(n - 1)\ndive(5000)\n"
    profile = ruby.record(program, "samples", "--max-depth=2000")
    assert profile.of("(truncated)", "total_cpu_ns") > 30e6
    assert profile.of("Object#spin", "total_cpu_ns") > 30e6
    assert any("max-depth" in what for what in profile.losses())
