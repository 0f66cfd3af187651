# frozen_string_literal: true

# As load_code.py, with new names.
FUNCTIONS = 12
BODY = "rest.empty? ? $stdin.gets : send(rest.shift, rest)"

(0..).each do |round|
  # Ruby never frees the name of a method, so it is the files that are new.
  names = Array.new(FUNCTIONS) { |i| "step_#{i}" }
  source = names.map { |name| "def #{name}(rest) = #{BODY}" }
  plugin = Class.new
  plugin.class_eval(source.join("\n"), "plugin_#{round}.rb", 1)
  chain = names.shuffle
  break unless plugin.new.send(chain.shift, chain)

  # The VM would otherwise grow for minutes before it frees any.
  GC.start if (round % 20).zero?
end
