# frozen_string_literal: true

require_relative "jit"

module VMScope
  # What the extension asks of Ruby code. These methods run unseen by the profile, and
  # uninterrupted.
  module Runtime
    class << self
      def started
        standard_library.each { Native.add_library(_1) }
        Requests.builder_defined(::Rack::Builder) if rack_loaded?
        note_stopped_jit
      end

      def stopping
        note_stopped_jit
        JIT.new.finish if Native.features.include?("jit")
      end

      private

      def rack_loaded?
        !Object.autoload?(:Rack) && defined?(::Rack::Builder) && !::Rack.autoload?(:Builder)
      end

      def note_stopped_jit
        jit = Native.jit_name
        hooks = Native.features & %w[calls types]
        return unless jit && hooks.any?

        Native.note_on_jit("#{jit} was on, but it cannot compile methods while " \
                           "#{hooks.join(' and ')} are recorded. Recording samples leaves it on.")
      end

      # Ruby marks the folders that it puts on the load path itself. The extension finds the gems.
      def standard_library
        $LOAD_PATH.select { _1.instance_variable_defined?(:@gem_prelude_index) }
      end
    end
  end
end
