# frozen_string_literal: true

require_relative "jit"

module VMScope
  # What the extension asks of Ruby code. These methods run unseen by the profile, and
  # uninterrupted.
  module Runtime
    class << self
      def jit_name
        %w[YJIT ZJIT RJIT MJIT].find do |name|
          RubyVM.const_defined?(name, false) && RubyVM.const_get(name).enabled?
        end
      end

      def started
        standard_library.each { Native.add_library(_1) }
        @jit = JIT.new if Native.features.include?("jit")
        note_stopped_jit
      end

      def report_jit = @jit.report

      def forked = @jit&.skip

      def stopping
        note_stopped_jit
        @jit&.finish
      ensure
        @jit = nil
      end

      private

      def note_stopped_jit
        hooks = Native.features & %w[calls types]
        return unless jit_name && hooks.any?

        Native.note_on_jit("#{jit_name} was on, but it cannot compile methods while " \
                           "#{hooks.join(' and ')} are recorded. Recording samples leaves it on.")
      end

      # Ruby marks the folders that it puts on the load path itself. The extension finds the gems.
      def standard_library
        $LOAD_PATH.select { _1.instance_variable_defined?(:@gem_prelude_index) }
      end
    end
  end
end
