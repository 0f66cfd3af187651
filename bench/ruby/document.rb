# frozen_string_literal: true

# RDoc on part of the standard library, alone or under another profiler.
#   document.rb [ruby-prof | stackprof | trace_object_allocations | idle_threads]

def document
  require "rdoc/rdoc"
  require "tmpdir"
  sources = %w[optparse set fileutils].map { "#{RbConfig::CONFIG['rubylibdir']}/#{_1}.rb" }
  Dir.mktmpdir { RDoc::RDoc.new.document(["--quiet", "--op", File.join(_1, "doc"), *sources]) }
end

case ARGV.shift
when "ruby-prof"
  require "ruby-prof"
  RubyProf::Profile.profile { document }
when "stackprof"
  require "stackprof"
  StackProf.run(mode: :wall, interval: 1000, raw: true) { document }
when "trace_object_allocations"
  require "objspace"
  ObjectSpace.trace_object_allocations { document }
when "idle_threads"
  def wait_for_work(queue, depth) = depth.zero? ? queue.pop : wait_for_work(queue, depth - 1)
  queue = Queue.new
  200.times { Thread.new { wait_for_work(queue, 20) } }
  Thread.pass until queue.num_waiting == 200
  document
else
  document
end
