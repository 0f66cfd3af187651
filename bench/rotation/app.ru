# frozen_string_literal: true

# As app.py.
require "cgi"
require "json"

RECORDS = Array.new(60) { |id| { id:, title: "<b>Item</b> number #{id} " * 4 } }

def render(record)
  title = record[:title].gsub(/<[^>]*>/, "").split.first(7).join(" ")
  %(<a href="/?id=#{CGI.escape(record[:id].to_s)}">#{CGI.escapeHTML(title)}</a>)
end

run(lambda do |environment|
  count = CGI.parse(environment["QUERY_STRING"]).fetch("n", ["8"]).first.to_i
  links = RECORDS.sample(count).sort_by(&:to_s).map { |record| render(record) }
  [200, { "Content-Type" => "application/json" }, [JSON.pretty_generate(links:)]]
end)
