-- nginx's handlers. The first request leaves 10,000 light threads suspended.
-- luacheck: read globals ngx

package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local json = require "dkjson"
local app = {}

local function sleep() ngx.sleep(3600) end

local function suspend_many()
    for _ = 1, 100 do ngx.thread.spawn(sleep) end
end

function app.suspend()
    for _ = 1, 100 do assert(ngx.timer.at(0, suspend_many)) end
    ngx.sleep(0.3)
    ngx.print("done")
end

function app.empty() ngx.print("done") end

function app.upstream()
    ngx.print(json.encode {path = ngx.var.uri, items = {1, 2, 3}})
end

function app.gateway()
    local document = json.decode(ngx.location.capture("/upstream").body)
    document.gateway = true
    ngx.print(json.encode(document))
end

return app
