# frozen_string_literal: true

# Prices orders on two threads, and keeps a ledger of some of them.
Order = Struct.new(:number, :item, :total, :note)
SAMPLES = [1, "one", :one, 1.5, [], {}].freeze
LEDGER = [] # rubocop:disable Style/MutableConstant
LOCK = Mutex.new

def make_order(number) = Order.new(number, "item #{number % 500}")

def price(order)
  total = 0
  total += 1 while total < (order.number % 7) * 40
  total
end

def describe(value) = value.class

def keep(order)
  LOCK.synchronize do
    LEDGER << order
    sleep 0.002 if (order.number % 200).zero?
  end
end

def settle(numbers)
  numbers.each do |number|
    order = make_order(number)
    order.total = price(order)
    order.note = describe(SAMPLES[number % SAMPLES.size])
    keep(order) if (number % 10).zero?
  end
end

3.times do
  Array.new(2) { Thread.new { settle(1..2000) } }.each(&:join)
  GC.start
  VMScope.census
end
