-- Makes a new point for each step. Repaired, it reuses one.
local repaired = arg[1] == "repaired"
local point = { x = 0, y = 0 }

local function step(i)
   if repaired then
      point.x, point.y = i, -i
   else
      point = { x = i, y = -i } -- fault
   end
   return point.x + point.y
end

repeat
   for i = 1, 200000 do step(i) end
until os.clock() > 0.3
