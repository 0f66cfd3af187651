-- Each small function is inlined in a trace. `power` calls libm, and `wrap` calls the allocator.
local function mix(x)
    x = (x * 31 + 7) % 1009
    if x < 0 then return 0 end
    return (x * 17 + 3) % 1013
end

local function power(x)
    if x < 0 then return 0 end
    return (x + 1.5) ^ 0.37
end

local function wrap(x)
    if x < 0 then return nil end
    return { x }
end

local function flip(i)
    if i > 2900 then return 1 end
    return 2
end

local function spin_mix(x)
    for _ = 1, 10000 do x = mix(x) end
end

local function spin_power(x)
    for _ = 1, 1000 do x = power(x) end
end

for _, spin in ipairs({ spin_mix, spin_power }) do
    local stop = os.clock() + 0.3
    while os.clock() < stop do spin(1) end
end
local results = {}
for i = 1, 3000 do results[i] = wrap(i) end
for i = 1, 3000 do results[i] = flip(i) end
assert(#results == 3000)
