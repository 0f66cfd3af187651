"""Overflows, interrupts and signals leave the program as they would unprofiled."""

import pytest

every_mode = pytest.mark.parametrize(
    "features",
    [None, "calls", "samples,alloc", "live,gc,jit,locks", "types", "trace,live,locks"],
    ids=str,
)

# Each check prints what is wrong, so a sound run prints "done" alone.
TORTURE = """
    require "monitor"
    require "timeout"
    class Landed < StandardError; end
    RANDOM = Random.new(Integer(ENV.fetch("SEED")))
    NESTED = 20_000.times.reduce([]) { |inner, _| [inner] }
    LOCKS = [Mutex.new, Monitor.new]
    def check(what, sound) = sound || $stdout.syswrite("#{what}\\n")

    def endless = endless
    def pad(n, &) = n == 0 ? yield : [1].each { pad(n - 1, &) }
    def overflow(kind)
      GC.start if kind == :machine
      pad(RANDOM.rand(20)) { kind == :machine ? NESTED.inspect : endless }
      check("no overflow", false)
    rescue SystemStackError
      traced = false
      TracePoint.new(:c_call) { traced = true }.enable { rand }
      check("no events after an overflow", traced)
    end

    def still_sound
      $heard = false
      Process.kill("USR1", $$)
      2000.times { $heard ? break : sleep(0.005) }
      check("deaf", $heard)
      check("collector left off", !GC.enable)
      check("lock left held", !LOCKS[0].owned? && !LOCKS[1].mon_owned?)
    end

    def busy
      loop do
        LOCKS.each { |lock| lock.synchronize { VMScope.region("held") { [Object.new] } } }
        Fiber.new { Fiber.yield }.resume
      end
    end

    def interrupted(how)
      delay = RANDOM.rand(0.002)
      Thread.handle_interrupt(Landed => :never) do
        sender = Thread.new { sleep delay; Thread.main.raise(Landed) } if how == :raise
        Thread.handle_interrupt(Landed => :immediate) do
          how == :raise ? busy : Timeout.timeout(delay + 0.0001, Landed) { busy }
        end
      ensure
        sender&.join
      end
    rescue Landed
      nil
    end

    trap("USR1") { $heard = true }
    Thread.main.priority = -3
    steps = %i[vm machine].flat_map do |kind|
      [-> { Thread.new { overflow(kind) }.join }, -> { Fiber.new { overflow(kind) }.resume }] * 2
    end
    steps += [-> { overflow(:vm) }, -> { interrupted(:raise) }, -> { interrupted(:timeout) }] * 4
    rival = Thread.new { loop { LOCKS.each { |lock| lock.synchronize { sleep 0.001 } } } }
    steps.shuffle(random: RANDOM).each { _1.call; still_sound }
    puts "done"
    """

# Ruby aborts, profiled or not, if the machine's stack overflows while it collects or sweeps. So
# each such overflow starts from a swept heap, with room for all that it allocates.
ROOMY_HEAP = {f"RUBY_GC_HEAP_{pool}INIT_SLOTS": "100000" for pool in ("", "0_", "1_", "2_")}


@every_mode
def test_interrupts_and_overflows_land_anywhere_and_do_no_harm(ruby, features):
    env = ROOMY_HEAP | {"SEED": "1"}
    profile = ruby.record(TORTURE, features, "--flush=0.02", env=env, timeout=120)
    assert (profile.run.stdout, profile.run.stderr) == ("done\n", "")


def test_a_subclass_of_monitor_sees_the_calls_that_it_would(ruby):
    program = """
        require "monitor"
        class Watched < Monitor
          %i[enter exit try_enter].each { |name| define_method(name) { puts name; super() } }
        end
        lock = Watched.new
        holder = Thread.new { lock.synchronize { sleep 0.05 } }
        Thread.pass until holder.stop?
        lock.synchronize { puts "inside" }
        """
    assert ruby.record(program, "locks").run.stdout == "inside\n"


@pytest.mark.statistical(only_bounds=True)
def test_the_programs_own_signal_handlers_hear_nothing(ruby):
    profile = ruby.record(
        """
        heard = 0
        before = %w[URG PROF].map { trap(_1) { heard += 1 } }
        spin(100)
        report(before:, heard:)
        """,
        None,
    )
    assert profile.facts == {"before": ["SYSTEM_DEFAULT"] * 2, "heard": 0}
    assert profile.of("Object#spin", "total_cpu_ns") > 0


def test_descriptors_have_the_numbers_that_they_would(ruby):
    program = """
        def lowest = File.open(File::NULL, &:fileno)
        p Array.new(2000) { sleep 0.00005; lowest }.uniq
        """
    assert ruby.record(program, None, "--flush=0.02").run.stdout == (
        ruby.with_module(program).run.stdout
    )
