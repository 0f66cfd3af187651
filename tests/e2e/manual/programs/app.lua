-- Stands for the reader's own program. It runs for long enough that `parse` always has samples.
local function parse(line)
    local words = {}
    for word in line:gmatch("%a+") do
        words[#words + 1] = word:upper()
    end
    return words
end

while os.clock() < 0.1 do
    parse("one order of three items")
end
