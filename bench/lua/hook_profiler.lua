-- The usual profiler written in Lua, for comparison: calls and total time for each function.

local getinfo, clock = debug.getinfo, os.clock
local functions, stack, starts, depth = {}, {}, {}, 0

debug.sethook(function(event)
    local now = clock()
    if event ~= "call" and depth > 0 then
        stack[depth].time = stack[depth].time + now - starts[depth]
        depth = depth - 1
    end
    if event ~= "return" then
        local info = getinfo(2, "Sf")
        local key = info.what == "C" and info.func or info.source .. ":" .. info.linedefined
        local figures = functions[key] or {calls = 0, time = 0}
        functions[key] = figures
        figures.calls = figures.calls + 1
        depth = depth + 1
        stack[depth], starts[depth] = figures, now
    end
end, "cr")
