-- Takes turns between six kinds of work, and prints the CPU seconds of each by its own clock.
-- The argument is the number of CPU seconds to run for.

package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local json = require "dkjson"

local words = {}
for i = 1, 200 do words[i] = ("word%d=%d"):format(i * 7919 % 1000, i) end
local text = table.concat(words, ", ")
local document = {name = "order", lines = {}}
for i = 1, 10 do document.lines[i] = {id = i, price = i * 1.25, note = words[i]} end

local function tiny(x) return x + 1 end

local function arithmetic(n)
    local x = 0
    for i = 1, n * 1500 do x = (x * 3 + i) % 1021 end
    return x
end

local function tiny_calls(n)
    local x = 0
    for _ = 1, n * 600 do x = tiny(x) end
    return x
end

local function native_calls(n)
    local x, floor, byte = 0, math.floor, string.byte
    for i = 1, n * 200 do x = x + floor(i / 3) + byte(text, i % 100 + 1) end
    return x
end

local function allocation(n)
    local kept = {}
    for i = 1, n * 100 do kept[i % 64 + 1] = {i, name = "item"} end
    return kept
end

local function patterns(n)
    local found = 0
    for _ = 1, n / 4 do found = found + select(2, text:gsub("(%w+)=(%d+)", "%2")) end
    return found
end

local function serialising(n)
    for _ = 1, n / 20 do json.decode(json.encode(document)) end
end

local kinds = {
    {"arithmetic", arithmetic}, {"tiny_calls", tiny_calls}, {"native_calls", native_calls},
    {"allocation", allocation}, {"patterns", patterns}, {"serialising", serialising},
}
local spent, stop = {}, os.clock() + tonumber(arg[1])
while os.clock() < stop do
    for _, kind in ipairs(kinds) do
        local start = os.clock()
        kind[2](1000)
        spent[kind[1]] = (spent[kind[1]] or 0) + os.clock() - start
    end
end
for name, seconds in pairs(spent) do print(name, seconds) end
