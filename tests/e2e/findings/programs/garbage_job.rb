# frozen_string_literal: true

# Keeps nothing. Most of its heap is strings that the collector has yet to free.
def checksum(number) = (number.to_s * 20_000).sum

puts((1..3000).sum { |number| checksum(number) })
