# frozen_string_literal: true

# Loads the native half that was built for this version of Ruby.
module VMScope
  class Error < StandardError; end

  def self.load_extension
    roots = ENV.fetch("VMSCOPE_ADAPTERS", "").b.split(":").map { File.join(_1, "ruby") }
    files = [*roots, File.dirname(__dir__)].map do |root|
      File.join(root, RUBY_VERSION[/\d+\.\d+/], "vmscope_native.so")
    end
    file = files.find { File.exist?(_1) }
    raise LoadError, missing_extension unless file && RUBY_ENGINE == "ruby"

    require file
    Native.prepare
  end

  def self.missing_extension
    "there is no adapter for #{RUBY_ENGINE} #{RUBY_VERSION}; " \
      "build one with `vmscope build-adapter #{File.realpath('/proc/self/exe')}`"
  end

  private_class_method :load_extension, :missing_extension
  load_extension
end
