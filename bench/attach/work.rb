# frozen_string_literal: true

# Does its work when a line comes, and prints the seconds that it took.
require "rdoc/rdoc"
require "tmpdir"

def work(times)
  source = "#{RbConfig::CONFIG['rubylibdir']}/fileutils.rb"
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  times.times do
    Dir.mktmpdir { RDoc::RDoc.new.document(["--quiet", "--op", File.join(_1, "doc"), source]) }
  end
  Process.clock_gettime(Process::CLOCK_MONOTONIC) - start
end

$stdout.sync = true
puts work(1)
$stdin.each_line { puts work(Integer(_1)) }
