# frozen_string_literal: true

# Sums the areas of eight classes of shape. Repaired, there is one class.
kinds = Array.new(ARGV[0] == "repaired" ? 1 : 8) { Struct.new(:side) }
kinds.each_with_index { |kind, index| Object.const_set("Shape#{index}", kind) }
SHAPES = Array.new(800) { |index| kinds[index % kinds.size].new(index) }

def area(shape)
  side = shape.side # fault
  sum = 0
  sum += 1 while sum < side
  sum
end

SHAPES.each { |shape| area(shape) } while Process.times.utime < 0.4
