# frozen_string_literal: true

# As loads.py.
$stdout.sync = true

def answer
  puts "ready"
  $stdin.gets.chomp
end

def old = answer

name = "old"
until name.empty?
  host = Object.new
  source = "def #{name} = answer"
  host.instance_eval(source, "plugin.rb", 1) unless name == "old"
  name = host.send(name)
end
