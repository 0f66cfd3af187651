# frozen_string_literal: true

require_relative "calibration"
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
        @libraries = []
        @jit = JIT.new if Native.features.include?("jit")
        describe_process
      end

      def report_jit = @jit.report

      def forked = @jit&.skip

      def stopping
        describe_process
        @jit&.finish
      ensure
        @jit = nil
      end

      private

      def describe_process
        (library_folders - @libraries).each { Native.add_library(_1) }
        @libraries |= library_folders
        hooks = Native.features & %w[calls types]
        return unless jit_name && hooks.any?

        Native.note_on_jit("#{jit_name} was on, but it cannot compile methods while " \
                           "#{hooks.join(' and ')} are recorded. Recording samples leaves it on.")
      end

      def library_folders
        standard = defined?(RbConfig) ? RbConfig::CONFIG : {}
        gems = defined?(Gem.loaded_specs) ? Gem.loaded_specs.values : []
        # A gem given by its path, such as the project itself, is not under a gems folder.
        installed = gems.filter_map { _1.full_gem_path[%r{\A.*/gems(?=/)}] }
        (standard.values_at("rubylibprefix", "vendordir", "sitedir").compact + installed).uniq
      end
    end
  end
end
