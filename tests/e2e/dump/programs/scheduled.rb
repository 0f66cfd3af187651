# frozen_string_literal: true

# Fibers that wait under a scheduler.
require "async"

def hold(mutex) = mutex.synchronize { sleep 3600 }
def want(mutex) = mutex.synchronize { nil }
def listen(pipe) = pipe.first.read(1)

mutex = Mutex.new
Async do |task|
  task.async { hold(mutex) }
  task.async { want(mutex) }
  task.async { listen(IO.pipe) }
  puts "ready"
  $stdout.flush
end
