# frozen_string_literal: true

module VMScope
  module Runtime
    # Says, as a recording stops, where side exits happened and what the JIT did not report.
    class JIT
      ZJIT_TIERS = "ZJIT does not mark the frames that it runs. A sample is in the jit tier when " \
                   "it lands in generated code, and otherwise its tier is unknown."

      def finish
        return Native.note_on_jit("No JIT was on. Start Ruby with --yjit.") unless name

        report_exit_locations if locates_exits?
        Native.note_on_jit(ZJIT_TIERS) if name == "ZJIT"
        missing.each { Native.note_on_jit(_1) }
      end

      private

      def name = Native.jit_name
      def compiler = RubyVM.const_get(name)

      def statistics
        reader = %i[runtime_stats stats].find { compiler.respond_to?(_1) }
        (reader && compiler.public_send(reader)).to_h
      end

      def locates_exits?
        compiler.respond_to?(:trace_exit_locations_enabled?) &&
          compiler.trace_exit_locations_enabled?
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
        counted = statistics
        flag = "--#{name.downcase}"
        if !counted.key?(:compile_time_ns)
          ["In this version, #{name} reports no compile time, invalidations or side exits."]
        elsif !counted.key?(:side_exit_count)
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
