# frozen_string_literal: true

# Keeps a few long strings, among many small objects that it drops.
replies = []

300.times do
  replies << ("x" * 100_000) # planted: kept for ever
  sleep 0.01
  2000.times do
    Object.new
  end
end
