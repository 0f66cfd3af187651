# frozen_string_literal: true

# A threaded server. For each line of input, it prints how many of its waits were cut short.
require "socket"

def planted
  total = number = 0
  while number < 20_000
    total += number
    number += 1
  end
  total
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def serve(listener)
  loop do
    connection = listener.accept
    connection.recv(4096)
    connection.write("HTTP/1.0 200 OK\r\n\r\n#{planted}")
    connection.close
  end
end

listener = TCPServer.new("127.0.0.1", 0)
3.times { |index| Thread.new { serve(listener) }.name = "server #{index}" }
cut_short = 0
Thread.new do
  loop do
    start = now
    sleep 0.05
    cut_short += 1 if now - start < 0.049
  end
end
$stdout.sync = true
puts listener.addr[1]
puts cut_short while $stdin.gets
