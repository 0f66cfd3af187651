local function fib(n)
    return n < 2 and n or fib(n - 1) + fib(n - 2)
end

local function countdown(n)
    if n == 0 then return {} end
    return countdown(n - 1)
end

local function fail(depth)
    if depth == 0 then error("planned") end
    fail(depth - 1)
end

local function produce()
    for i = 1, 20 do coroutine.yield({ fib(i % 5) }) end
end

fib(12)
countdown(50)
for _ = 1, 5 do pcall(fail, 4) end
for item in coroutine.wrap(produce) do item[2] = tostring(item[1]):rep(50) end
local words = { "c", "a", "b" }
table.sort(words, function(left, right) return left < right end)
collectgarbage()
