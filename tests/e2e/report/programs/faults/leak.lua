-- Remembers every reply. Repaired, it remembers the last hundred.
local vmscope = require("vmscope")
local room = arg[1] == "repaired" and 100 or math.huge
local replies = {}

local function serve(request)
   local reply = ("x"):rep(3000) .. request -- fault
   replies[request % room] = reply
   return replies[(request - 1) % room]
end

for round = 0, 5 do
   for request = 1, 2000 do serve(round * 2000 + request) end
   collectgarbage()
   if arg[2] == "census" then vmscope.census() end
end
