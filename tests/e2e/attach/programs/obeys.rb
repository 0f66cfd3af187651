# frozen_string_literal: true

# Evaluates each line of its input, and prints the result. One thread stays awake, as in a server.
Session = Struct.new(:id)
LEAKED = [] # rubocop:disable Style/MutableConstant

def counted = nil

def count(calls) = calls.times { counted }

def leak(objects) = objects.times { LEAKED << Session.new }

Thread.new { loop { sleep 0.002 } } unless ARGV.include?("idle")
$stdout.sync = true
puts "ready"
$stdin.each_line { puts eval(_1) } # rubocop:disable Security/Eval
