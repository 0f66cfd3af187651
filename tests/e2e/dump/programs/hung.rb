# frozen_string_literal: true

# Threads and fibers that wait in many ways. Says "ready" once all have started.
require "monitor"
require "socket"

module Bank
  # Gives the frames a class.
  class Account
    def cross(mine, theirs)
      mine.synchronize do
        Thread.pass until theirs.locked?
        theirs.synchronize { nil }
      end
    end

    def self.consume(queue) = queue.pop
  end
end

def start(name, &) = Thread.new(&).tap { |thread| thread.name = name }

def hold_and_yield(mutex)
  mutex.synchronize { Fiber.yield }
end

first, second, third = Array.new(3) { Mutex.new }
monitor = Monitor.new
monitor.enter
listener = TCPServer.new("127.0.0.1", 0)
client = TCPSocket.new("127.0.0.1", listener.addr[1])
holder = Fiber.new { hold_and_yield(third) }
holder.resume
Fiber.new { nil }.resume

left = start("left") { Bank::Account.new.cross(first, second) }
start("right") { Bank::Account.new.cross(second, first) }
start("monitor") { monitor.synchronize { nil } }
start("behind-fiber") { third.lock }
start("consumer") { Bank::Account.consume(Queue.new) }
start("client") { client.read(1) }
start("n\u00e4me\e[2J") { $stdin.read }
start("nested") { Fiber.new { sleep }.resume }
puts "ready"
$stdout.flush
left.join
