# frozen_string_literal: true

# A build whose steps are other programs. `multitask` runs them on a pool of threads.
PARTS = (1..6).map { |number| "part#{number}" }

PARTS.each do |part|
  task(part) { sh "sleep 0.5" } # planted: a slow step
end

task serial: PARTS

multitask :pages do
  require "rdoc"
  text = "= Title\n\nSome *bold* text, and a list:\n\n* one\n* two\n\n" * 100
  10.times { RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text) }
end
