# frozen_string_literal: true

# An application for any Ruby server. A request to /remote sleeps, and so is not idle.
require "concurrent"

def answer(path)
  sleep 0.1 if path == "/remote" # planted: a slow upstream
  "ok"
end

# Its threads start with the first request, and then have nothing to do.
pool = Concurrent::FixedThreadPool.new(2)
run(lambda do |env|
  pool.post { nil }
  [200, {}, [answer(env["PATH_INFO"])]]
end)
