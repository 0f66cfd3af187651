# frozen_string_literal: true

# Takes turns between six kinds of work, and prints the CPU seconds of each by its own clock.
#   mixed.rb CPU_SECONDS

require "erb"
require "json"

WORDS = Array.new(200) { "word#{_1 * 7919 % 1000}=#{_1}" }.freeze
TEXT = WORDS.join(", ").freeze
ORDER = { lines: Array.new(10) { { id: _1, price: _1 * 1.25, note: WORDS[_1] } } }.freeze
PAGE = "<% words.each do |word| %><li><%= ERB::Util.h(word) %></li><% end %>"
ERB.new(PAGE).def_method(Object, "page(words)", "page.erb")

def tiny(number) = number + 1

def arithmetic(count)
  sum = index = 0
  sum = ((sum * 3) + (index += 1)) % 1021 while index < count * 4000
  sum
end

def tiny_calls(count) = (count * 1500).times { tiny(tiny(_1)) }
def native_calls(count) = (count * 8).times { JSON.parse(JSON.generate(ORDER)) }
def allocation(count) = (count * 3).times { WORDS.map { |word| [word.dup, { word: }] } }
def patterns(count) = count.times { TEXT.scan(/(\w+)=(\d+)/) }
def templates(count) = (count * 4).times { page(WORDS) }

def clock = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

spent = %i[arithmetic tiny_calls native_calls allocation patterns templates].to_h { [_1, 0.0] }
lengths = Random.new(1)
while spent.values.sum < Float(ARGV.fetch(0))
  spent.each_key do |kind|
    count = lengths.rand(40..100)
    start = clock
    send(kind, count)
    spent[kind] += clock - start
  end
end
spent.each { |kind, seconds| puts "Object##{kind} #{seconds}" }
