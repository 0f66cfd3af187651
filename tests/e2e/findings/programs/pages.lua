-- A web server on libuv. /remember keeps every page that it has made.
local uv = require("luv")
local pages = {}

local function respond(client, request)
   local page = "ok"
   if request:find("^GET /remember") then
      pages[#pages + 1] = ("x"):rep(40000) .. #pages -- planted: a list that only grows
   end
   client:write("HTTP/1.0 200 OK\r\n\r\n" .. page, function() client:close() end)
end

local server = uv.new_pipe()
server:bind("socket")
server:listen(16, function()
   local client = uv.new_pipe()
   server:accept(client)
   client:read_start(function(_, request)
      if request then respond(client, request) end
   end)
end)
uv.run()
