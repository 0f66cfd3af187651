# frozen_string_literal: true

# Documents a file of the standard library with RDoc, and writes what Ruby itself counted meanwhile.
#   document.rb OUTPUT_FOLDER plain|vmscope|ruby-prof|tracepoint

require "json"
require "rdoc/rdoc"

# ruby-prof lists an alias as a method of its own.
def original(name)
  owner, method = name.split("#", 2)
  "#{owner}##{Object.const_get(owner).instance_method(method).original_name}"
rescue NameError, TypeError
  name
end

output, watcher = ARGV
require watcher if %w[vmscope ruby-prof].include?(watcher)
source = File.join(RbConfig::CONFIG["rubylibdir"], "shellwords.rb")
document = -> { RDoc::RDoc.new.document(["--quiet", "--op", output, source]) }
counts = Hash.new(0)

case watcher
when "vmscope"
  VMScope.start(record: "calls,live,gc", output: "profile.vms")
  before = GC.stat
  document.call
  counts = %i[count total_allocated_objects].to_h { [_1, GC.stat(_1) - before[_1]] }
  VMScope.stop
when "ruby-prof"
  RubyProf::Profile.profile { document.call }.threads.flat_map(&:methods).each do |method|
    counts[original(method.full_name.sub(/\A<(?:Class|Module)::(.*)>#/, '\1.'))] += method.called
  end
when "tracepoint"
  calls = Hash.new { |all, owner| all[owner] = Hash.new(0) }.compare_by_identity
  TracePoint.new(:call, :c_call) { calls[_1.defined_class][_1.method_id] += 1 }.enable(&document)
  calls.each do |owner, methods|
    prefix = owner.singleton_class? ? owner.to_s.sub(/\A#<Class:(.*)>/, '\1.') : "#{owner}#"
    methods.each { |name, count| counts["#{prefix}#{name}"] += count }
  end
else
  document.call
end
puts JSON.generate(counts)
