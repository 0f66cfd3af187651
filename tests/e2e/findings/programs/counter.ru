# frozen_string_literal: true

# A Rack application. /count holds a mutex across a wait, and /stuck waits for an answer for ever.
require "socket"

VISITS = Mutex.new
UPSTREAM, SILENT_END = UNIXSocket.pair

def count_visit
  VISITS.synchronize { sleep 0.02 } # planted: a lock that is held across a wait
end

def ask_upstream
  File.write("asked", "")
  UPSTREAM.gets # planted: no timeout
end

run(lambda do |request|
  count_visit if request["PATH_INFO"] == "/count"
  ask_upstream if request["PATH_INFO"] == "/stuck"
  [200, {}, ["ok"]]
end)
