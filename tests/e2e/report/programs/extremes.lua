-- A stack 100,000 frames deep, or more distinct functions than a page has call paths.
local size = 100000

local function descend(depth)
   if depth == 1 then return 1 end
   return 1 + descend(depth - 1)
end

if arg[1] == "deep" then
   descend(size)
else
   for number = 1, size + 5000 do load("", "=chunk " .. number)() end
end
