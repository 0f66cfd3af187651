# frozen_string_literal: true

require "rbconfig"

root = File.expand_path("../..", __dir__)
script = "#{root}/packaging/from_source.sh"
exit 1 unless system(script, "ruby", RbConfig.ruby, "#{root}/native")

# RubyGems goes on to run make, which has nothing left to do.
File.write("Makefile", "all install clean:\n")
