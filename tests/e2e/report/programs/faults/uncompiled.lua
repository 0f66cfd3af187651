-- Makes a closure in a hot loop, which LuaJIT cannot compile. Repaired, it makes none.
local function with_closure(count)
   local sum = 0
   for i = 1, count do
      local add = function() return sum + i end -- fault
      sum = add() % 1000 + i % 3 + i % 5 + i % 7 + i % 11 + i % 13
   end
   return sum
end

local function without_closure(count)
   local sum = 0
   for i = 1, count do
      sum = (sum + i) % 1000 + i % 3 + i % 5 + i % 7 + i % 11 + i % 13
   end
   return sum
end

local total = arg[1] == "repaired" and without_closure or with_closure
repeat total(100000) until os.clock() > 0.4
