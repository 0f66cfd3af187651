# frozen_string_literal: true

puts Array.new(20_000) { "order #{_1}" }.sum(&:size)
