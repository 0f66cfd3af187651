# frozen_string_literal: true

# Given a file, it records itself into that.
def work = "x" * 100_000

if ARGV.any?
  require "vmscope"
  VMScope.start(record: "calls", output: ARGV[0])
end
25.times { work }
puts "done"
