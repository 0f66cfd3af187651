# frozen_string_literal: true

# A JSON server on the async gem, with 10,000 more fibers suspended beside it. Its clients are in a
# child process. Prints the requests that it served in a second.

require "async"
require "json"
require "socket"

CLIENTS = 8
ROUNDS = 1000
ORDER = JSON.generate(Array.new(20) { { id: _1, price: _1 * 1.25, note: "line #{_1}" } })

def clock = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def serve(socket)
  while (request = socket.gets)
    lines = JSON.parse(request).map { _1.merge("total" => _1["price"] * 1.2) }
    socket.write("#{JSON.generate(lines)}\n")
  end
end

servers, clients = Array.new(CLIENTS) { UNIXSocket.pair }.transpose
child = fork do
  ROUNDS.times { clients.each { _1.write("#{ORDER}\n") }.each(&:gets) }
  exit!(true)
end
clients.each(&:close)

Async do |task|
  closing = Queue.new
  idle = Array.new(10_000) { task.async { closing.pop } }
  start = clock
  servers.map { |socket| task.async { serve(socket) } }.each(&:wait)
  puts CLIENTS * ROUNDS / (clock - start)
  idle.each(&:stop)
end
Process.wait(child)
