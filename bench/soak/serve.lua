-- Serves made-up requests for as many seconds as its argument says.

local json = dofile("/usr/share/lua/5.1/dkjson.lua")

local sessions = {}

local function handle(id)
    local request = json.decode(json.encode({id = id, tags = {"a", "b", tostring(id)}}))
    coroutine.yield()
    local template = assert(load("local id = ... return function() return id % 7 end"))
    assert(not pcall(error, {code = id}))
    sessions[id % 1000] = setmetatable({render = template(request.id)}, {__name = "Session"})
    return sessions[id % 1000].render()
end

local stop, id = os.time() + tonumber((...)), 0
while os.time() < stop do
    id = id + 1
    local worker = coroutine.wrap(handle)
    worker(id)
    if id % 10 ~= 0 then -- The others are abandoned.
        worker()
    end
end
