# frozen_string_literal: true

module VMScope
  # The calls that are timed to find what the hooks cost. Each method makes 50, with its own. A loop
  # would add calls of its own, since operators are calls while hooks are on.
  class Calibration
    attr_reader :list

    def initialize
      @list = [0, 1]
    end

    # rubocop:disable Style/Semicolon
    def script_calls(_)
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty
    end

    # Most native calls are operators and attribute readers, which cost next to nothing unhooked.
    def native_calls(one)
      @last = list[one] + one; @last = list[@last & one] < one
      @last = list[one] + one; @last = list[@last & one] < one
      @last = list[one] + one; @last = list[@last & one] < one
      @last = list[one] + one; @last = list[@last & one] < one
      @last = list[one] + one; @last = list[@last & one] < one
      @last = list[one] + one; @last = list[@last & one] < one
      @last = list[one] + one; @last = list[@last & one] < one
    end
    # rubocop:enable Style/Semicolon

    def empty; end
  end
end
