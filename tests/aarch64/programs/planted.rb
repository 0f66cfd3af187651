# frozen_string_literal: true

Kept = Struct.new(:value)

def now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def churn
  sum = i = 0
  sum = ((sum * 31) + i) % 1_000_003 while (i += 1) < 5000 # the hot line
end

def heavy
  stop = now + 0.3
  churn while now < stop
end

def light
  stop = now + 0.1
  churn while now < stop
end

def nap = sleep(0.2)

def fibonacci(number) = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2)

def make_one
  Kept.new # the kept object
end

if ARGV[0] == "time"
  heavy
  nap
  light
else
  fibonacci(15)
  KEPT = Array.new(3000) { make_one }
end
puts "done"
