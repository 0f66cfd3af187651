-- Keeps a page for every request, and makes far more garbage on the way to each.
local sessions = {}

local function render(id)
   local page = ""
   for row = 1, 40 do
      page = page .. "<li>item " .. id * 100 + row .. "</li>" -- planted: kept by sessions
   end
   return page
end

for id = 1, 6000 do
   sessions[id] = { id = id, page = render(id) }
   if id % 2000 == 0 then
      collectgarbage()
      require("vmscope").census()
   end
end
print(#sessions)
