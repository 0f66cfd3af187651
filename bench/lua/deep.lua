-- Allocates at the depth given, and prints the CPU seconds that the allocations took.

local function make() return {} end

local function dive(depth)
    if depth > 0 then return 0 + dive(depth - 1) end
    -- A live heap of the same size at every depth makes the collector run equally often.
    local kept, start = {}, os.clock() -- luacheck: ignore 241
    for i = 1, 500000 do kept[i] = make() end
    return os.clock() - start
end

print(dive(tonumber(arg[1])))
