-- An HTTP server on luv, with a coroutine for each request and 10,000 more that are suspended.
-- The argument is the descriptor of its listening socket.

package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local json, uv = require "dkjson", require "luv"

local suspended = {}
for i = 1, 10000 do
    suspended[i] = coroutine.create(function() coroutine.yield() end)
    coroutine.resume(suspended[i])
end

local function send(client, text)
    local task = coroutine.running()
    client:write(text, function() assert(coroutine.resume(task)) end)
    coroutine.yield()
end

local function answer(client, request)
    local body = json.encode {path = request:match("^%u+ (%S+)"), items = {1, 2, 3}}
    send(client, ("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"):format(#body, body))
end

uv.new_signal():start("sigpipe", function() end)
local server = uv.new_tcp()
assert(server:open(tonumber(arg[1])))
server:listen(128, function()
    local client = uv.new_tcp()
    server:accept(client)
    client:read_start(function(_, request)
        if request then coroutine.wrap(answer)(client, request) else client:close() end
    end)
end)
uv.run()
