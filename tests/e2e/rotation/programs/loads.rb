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
  host.instance_eval("def #{name} = answer", "plugin.rb", 1) unless name == "old"
  name = host.send(name)
end
