# frozen_string_literal: true

# A small fiber scheduler, for sleeps and blocking alone. Real ones switch in one of these two ways.
class Scheduler
  def initialize(style)
    @style = style
    @loop = Fiber.current
    @due = []
  end

  def fiber(&) = Fiber.new(&).tap { wake_at(now, _1) }
  def unblock(_blocker, fiber) = wake_at(now, fiber)
  def kernel_sleep(seconds = nil) = block(nil, seconds)
  def io_wait(*) = raise(NotImplementedError)
  def fiber_interrupt(*) = raise(NotImplementedError)

  def block(_blocker, seconds)
    wake_at(now + seconds, Fiber.current) if seconds
    @style == :transfer ? @loop.transfer : Fiber.yield
    true
  end

  def close
    until @due.empty?
      time, fiber = @due.shift
      sleep([time - now, 0].max) if time > now
      fiber.public_send(@style)
    end
  end

  private

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def wake_at(time, fiber)
    @due.insert(@due.bsearch_index { _1.first > time } || @due.size, [time, fiber])
  end
end
