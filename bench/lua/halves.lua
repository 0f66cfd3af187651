-- Spends about half its time in tiny calls of the kind given, and half in a loop with no calls.
-- Prints the share of the calls. The halves alternate, so that both see the same machine.

local kind, loop_steps = arg[1], tonumber(arg[2])
local CALLS, SLICES = 400000, 50

local function tiny(x) return x + 1 end

local Counter = {}
Counter.__index = Counter
function Counter:add(x) return x + self.step end
local counter = setmetatable({step = 1}, Counter)

local callers = {}
function callers.lua()
    local x = 0
    for _ = 1, CALLS do x = tiny(x) end
    return x
end
function callers.c()
    local x, abs = 0, math.abs
    for _ = 1, CALLS do x = abs(x) end
    return x
end
function callers.method()
    local x = 0
    for _ = 1, CALLS do x = counter:add(x) end
    return x
end

local function loop()
    local x = 0
    for i = 1, loop_steps do x = (x + i) % 1000 end
    return x
end

local in_calls, in_loop = 0, 0
for _ = 1, SLICES do
    local start = os.clock()
    callers[kind]()
    local middle = os.clock()
    loop()
    in_calls, in_loop = in_calls + middle - start, in_loop + os.clock() - middle
end
print(in_calls / (in_calls + in_loop))
