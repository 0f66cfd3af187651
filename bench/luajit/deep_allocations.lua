-- Prints the CPU seconds that 300,000 allocations take at the depth given.

-- The collector reads the whole stack in each cycle, with or without a profiler.
collectgarbage("stop")

local function descend(depth)
    if depth > 0 then
        return (descend(depth - 1))
    end
    local start = os.clock()
    for _ = 1, 300000 do
        local _ = {}
    end
    return os.clock() - start
end

print(descend(tonumber(arg[1])))
