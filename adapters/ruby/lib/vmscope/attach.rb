# frozen_string_literal: true

# What extension.rb does, for an extension that `vmscope attach` has put into the process. The build
# puts this file, and those that a recording needs, into the extension.
module VMScope
  class Error < StandardError; end

  def self.prepare_extension = Native.prepare

  private_class_method :prepare_extension
  prepare_extension
end
