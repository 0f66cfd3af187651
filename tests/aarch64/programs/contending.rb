# frozen_string_literal: true

def spin
  stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.25
  nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < stop
end

Array.new(2) { Thread.new { spin } }.each(&:join)
