# frozen_string_literal: true

# pack.rb TREE FOLDER packs a portable tree as a gem, in FOLDER.
require "fileutils"
require "rubygems/package"
require "tmpdir"

tree, folder = ARGV.map { File.expand_path(_1) }
root = File.expand_path("../..", __dir__)
gem = Gem::Specification.load("#{root}/vmscope.gemspec")
gem.platform = "x86_64-linux"
gem.extensions = []

Dir.mktmpdir do |contents|
  Dir.chdir(contents) do
    FileUtils.cp_r(tree, "native")
    FileUtils.mkdir_p(gem.bindir)
    FileUtils.cp("#{root}/#{gem.bindir}/vmscope", gem.bindir)
    gem.files = Dir["**/*"].select { File.file?(_1) }
    Gem::DefaultUserInteraction.use_ui(Gem::SilentUI.new) do
      Gem::Package.build(gem, false, false, "#{folder}/#{gem.file_name}")
    end
  end
end
