# frozen_string_literal: true

def fib(number) = number < 2 ? number : fib(number - 1) + fib(number - 2)

def fail_at(depth) = depth.zero? ? raise("planned") : fail_at(depth - 1)

fib(12)
5.times do
  fail_at(4)
rescue RuntimeError
  next
end
producer = Fiber.new { 20.times { |i| Fiber.yield([fib(i % 5)]) } }
21.times { producer.resume }
Thread.new { Array.new(10) { |i| i.to_s * 50 } }.join
GC.start
