# frozen_string_literal: true

# Serves made-up requests for as many seconds as its argument says.

require "json"

SESSIONS = {} # rubocop:disable Style/MutableConstant
LOCK = Mutex.new
TEMPLATE = "->(id) { id % 7 }"

def handle(id)
  request = JSON.parse(JSON.generate({ id:, tags: ["a", "b", id.to_s] }))
  Fiber.yield
  render = eval(TEMPLATE) # rubocop:disable Security/Eval
  LOCK.synchronize { SESSIONS[id % 1000] = request }
  render.call(id) + Integer("not a number")
rescue ArgumentError
  nil
end

def serve(ids)
  ids.each do |id|
    worker = Fiber.new { handle(id) }
    worker.resume
    worker.resume unless (id % 10).zero?
  end
end

stop = Time.now + Float(ARGV[0])
(0..).step(2000) do |first|
  break if Time.now > stop

  [first, first + 1000].map { |from| Thread.new { serve(from...from + 1000) } }.each(&:join)
end
