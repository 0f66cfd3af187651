# frozen_string_literal: true

# Prints the CPU seconds that a million allocations take at the bottom of a stack.
#   deep.rb FRAMES

def clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
def make = [nil]

def dive(frames)
  return dive(frames - 1) if frames.positive?

  start = clock
  1_000_000.times { make }
  clock - start
end

puts dive(Integer(ARGV.fetch(0)))
