# frozen_string_literal: true

module VMScope
  module Runtime
    # Reports what YJIT or ZJIT has counted since the last time it was asked.
    class JIT
      COUNTERS = {
        compile_time_ns: ["time spent compiling", "ns"],
        profile_time_ns: ["time spent profiling types", "ns"],
        invalidation_time_ns: ["time spent invalidating code", "ns"],
        gc_time_ns: ["time spent marking and moving what compiled code refers to", "ns"],
        compiled_iseq_count: ["methods and blocks compiled", "count"],
        compiled_block_count: ["basic blocks compiled", "count"],
        invalidation_count: ["basic blocks invalidated", "count"],
        side_exit_count: ["exits from compiled code to the interpreter", "count"],
        code_gc_count: ["times that all compiled code was dropped", "count"],
        inline_code_size: ["machine code generated for usual paths", "bytes"],
        outlined_code_size: ["machine code generated for rare paths", "bytes"],
        code_region_bytes: ["memory mapped for machine code", "bytes"]
      }.freeze

      INVALIDATIONS = {
        invalidate_method_lookup: "a method was defined or removed",
        invalidate_bop_redefined: "a basic operator was redefined",
        invalidate_ractor_spawn: "a Ractor started",
        invalidate_constant_state_bump: "a constant changed",
        invalidate_constant_ic_fill: "a constant was first looked up",
        invalidate_no_singleton_class: "an object got a singleton class",
        invalidate_ep_escape: "a Proc or a Binding captured local variables",
        invalidate_everything: "tracing was switched on"
      }.freeze

      ZJIT_TIERS = "ZJIT does not mark the frames that it runs. A sample is in the jit tier when " \
                   "it lands in generated code, and otherwise its tier is unknown."

      def initialize = skip

      # Leaves out what has been counted so far, as before the start or in a fork's parent.
      def skip
        @previous = statistics
      end

      def report
        current = statistics
        changes = current.to_h { |key, value| [key, value - @previous.fetch(key, 0)] }
        @previous = current
        return if Native.paused?

        report_counters(changes)
        report_events(changes.select { |_, change| change.positive? })
      end

      def finish
        return Native.note_on_jit("No JIT was on. Start Ruby with --yjit.") unless name

        report_exit_locations if locates_exits?
        Native.note_on_jit(ZJIT_TIERS) if name == "ZJIT"
        missing.each { Native.note_on_jit(_1) }
      end

      private

      def name = Runtime.jit_name
      def compiler = RubyVM.const_get(name)

      def statistics
        reader = %i[runtime_stats stats].find { compiler.respond_to?(_1) } if name
        (reader && compiler.public_send(reader)).to_h.select { |_, value| value.is_a?(Integer) }
      end

      def locates_exits?
        compiler.respond_to?(:trace_exit_locations_enabled?) &&
          compiler.trace_exit_locations_enabled?
      end

      def report_counters(changes)
        changes.slice(*COUNTERS.keys).each do |key, change|
          Native.count(name.downcase, key.name, *COUNTERS[key], [change, 0].max)
        end
      end

      def report_events(changes)
        compiled, time = changes.values_at(:compiled_iseq_count, :compile_time_ns)
        Native.compilations(compiled, time || 0) if compiled
        failed = changes[:failed_iseq_count] || changes[:compilation_failure]
        Native.failed_compilations(failed, "#{name} could not compile the code") if failed
        changes.each do |key, change|
          Native.invalidations(change, INVALIDATIONS[key]) if INVALIDATIONS.key?(key)
          next if !key.start_with?("exit_") || key == :exit_from_branch_stub || locates_exits?

          Native.side_exits(change, key.name.delete_prefix("exit_"), nil, 0)
        end
      end

      # Each stack is its length, its frames from the outermost, the instruction, and a count.
      def report_exit_locations
        frames, raw, lines = compiler.exit_locations.values_at(:frames, :raw, :lines)
        at = 0
        while (length = raw[at])
          at += length + 2
          place, instruction = frames.values_at(*raw[at - 3, 2])
          next if place&.[](:name)&.start_with?("VMScope::", "VMScope.")

          Native.side_exits(raw[at - 1], instruction[:name], function(place), line(lines[at - 3]))
        end
      end

      # ZJIT reads the line before it has brought the frame up to date.
      def line(reported) = name == "ZJIT" ? 0 : reported

      def function(frame)
        Native.function_at(frame[:name], frame[:file], frame[:line] || 0) if frame&.[](:file)
      end

      def missing
        flag = "--#{name.downcase}"
        if !@previous.key?(:compile_time_ns)
          ["In this version, #{name} reports no compile time, invalidations or side exits."]
        elsif !@previous.key?(:side_exit_count)
          ["#{name} counts side exits only when Ruby is started with #{flag}-stats."]
        elsif !locates_exits?
          ["#{name} says where side exits happen only with #{flag}-trace-exits."]
        else
          []
        end
      end
    end
  end
end
