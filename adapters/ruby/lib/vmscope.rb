# frozen_string_literal: true

require_relative "vmscope/extension"
require_relative "vmscope/requests"
require_relative "vmscope/runtime"

# Controls the profiler from inside a program, with or without `vmscope run`.
module VMScope
  # One function's figures over all threads. A figure that was not recorded is nil.
  Result = Struct.new(:name, :file, :line, :kind, :calls, :samples, :raw_self_ns,
                      :allocations, :allocated_bytes)

  autoload :Rack, File.expand_path("vmscope/rack", __dir__)

  class << self
    # Takes the options of `vmscope run`: start(record: %i[calls alloc], output: "app.vms").
    def start(**options)
      Native.start(options.compact.flat_map { |name, value| option_pairs(name.to_s, value) })
    end

    # Records the block, and returns its results.
    def profile(**options)
      raise ArgumentError, "VMScope.profile needs a block" unless block_given?

      start(**options)
      begin
        yield
      ensure
        stop if recording?
      end
      results
    end

    def stop = Native.stop
    def pause = Native.pause
    def resume = Native.resume

    # True from start to stop, also while paused.
    def recording? = Native.recording?
    def paused? = Native.paused?

    # The functions seen so far, most time first. After a reset, later results count from now.
    def results(reset: false)
      rows = Native.results(reset).map { |row| Result.new(*row) }
      recorded = Native.features
      { calls: "calls", samples: "samples", allocations: "alloc", allocated_bytes: "alloc" }
        .each { |figure, feature| rows.each { _1[figure] = nil } unless recorded.include?(feature) }
      rows
    end

    # Writes the profile so far, also after stop.
    def save(path) = Native.save(File.path(path))

    # Shows the block as a frame of that name, and returns its value. Needs no recording.
    def region(name, &)
      raise ArgumentError, "VMScope.region needs a block" unless block_given?

      Native.inside_region(name.to_s, &)
    end

    # Collects garbage, and takes a census of the objects that are left.
    def census = Native.census

    # Puts a line of text into the event trace, if there is one.
    def mark(text) = Native.mark(text.to_s)

    # Stops the event trace or starts it again. All else goes on being recorded.
    def tracing=(enabled)
      Native.enable_trace(enabled)
    end

    private

    def option_pairs(name, value)
      case value
      when true, false then [name, value ? "1" : "0"]
      when Array
        name == "record" ? [name, value.join(",")] : value.flat_map { [name, _1.to_s] }
      else [name, value.to_s]
      end
    end
  end

  private_constant :Native
end
