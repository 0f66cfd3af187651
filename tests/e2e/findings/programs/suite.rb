# frozen_string_literal: true

# Tests for minitest, which starts a pool of threads whether or not a test uses it.
require "erb"
require "json"
require "minitest/autorun"
require "time"

# Renders rows and parses dates.
class ReportTest < Minitest::Test
  200.times do |size|
    define_method("test_report_#{size}") do
      rows = JSON.parse(JSON.generate((0..(size + 100)).map { |id| { id: } }))
      page = ERB.new("<% rows.each do |row| %><%= row['id'] %> <% end %>").result(binding)
      assert_match(/\A0 1 2/, page)
      30.times { |day| assert_equal 2020, Time.parse("2020-03-#{day + 1} 10:00").year }
    end
  end
end
