# frozen_string_literal: true

module VMScope
  # The calls that are timed to find what the hooks cost. Each method makes 50, with its own. A loop
  # would add calls of its own, since operators are calls while hooks are on.
  class Calibration
    # rubocop:disable Style/Semicolon
    def script_calls(_)
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty; empty
      empty; empty; empty; empty; empty; empty; empty; empty; empty
    end

    def native_calls(one)
      one.itself; one.itself; one.itself; one.itself; one.itself
      one.itself; one.itself; one.itself; one.itself; one.itself
      one.itself; one.itself; one.itself; one.itself; one.itself
      one.itself; one.itself; one.itself; one.itself; one.itself
      one.itself; one.itself; one.itself; one.itself; one.itself
      one + one + one + one + one + one + one + one + one + one + one + one + one +
        one + one + one + one + one + one + one + one + one + one + one + one
    end
    # rubocop:enable Style/Semicolon

    def empty; end
  end
end
