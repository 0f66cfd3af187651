# frozen_string_literal: true

# RDoc on part of the standard library, alone or under another profiler.
#   document.rb [ruby-prof | stackprof | trace_object_allocations]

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
else
  document
end
