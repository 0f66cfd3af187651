# frozen_string_literal: true

# The gem as Bundler installs it from git: extconf.rb builds the folder `native`.
# packaging/gem/pack.rb makes from this the gem that is already built.
Gem::Specification.new do |gem|
  gem.name = "vmscope"
  gem.version = File.read("#{__dir__}/include/vmscope/base.h")[/define VMS_VERSION "(.*)"/, 1]
  gem.summary = "A profiler for language virtual machines"
  gem.authors = ["The vmscope project"]
  gem.license = "MIT"
  gem.required_ruby_version = ">= 3.1"
  gem.metadata["rubygems_mfa_required"] = "true"

  sources = "{CMakeLists.txt,LICENSE,{adapters,cmake,include,packaging,src,web}/**/{*,.npmrc}}"
  gem.files = Dir.glob(sources, base: __dir__).grep_v(/node_modules|__pycache__/)
  gem.extensions = ["packaging/gem/extconf.rb"]
  gem.require_paths = ["native/lib/vmscope/ruby"]
  gem.bindir = "packaging/gem/exe"
  gem.executables = ["vmscope"]
end
