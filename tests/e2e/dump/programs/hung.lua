-- Coroutines in every state, and one that waits for input or spins. Says "ready" just before.
local shop = {}

function shop.park()
    coroutine.yield()
end

local function customer()
    shop.park()
end

local function step(n)
    return n % 7 + 1
end

local function spin()
    local n = 0
    while true do n = step(n) end
end

function shop:serve(how)
    print(self and "ready")
    io.stdout:flush()
    if how == "spin" then
        spin()
    end
    local line = io.read()
    return line
end

local kept = {}
for i = 1, 3 do
    kept[i] = coroutine.create(customer)
    coroutine.resume(kept[i])
end
kept.unstarted = coroutine.create(customer)
kept.failed = coroutine.create(function() error("planted") end)
coroutine.resume(kept.failed)
kept.ended = coroutine.create(function() end)
coroutine.resume(kept.ended)

local function inner(...)
    assert(pcall(shop.serve, shop, ...))
end

local function outer(how)
    coroutine.wrap(inner)(how)
end

assert(coroutine.resume(coroutine.create(outer), arg[1]))
return kept
