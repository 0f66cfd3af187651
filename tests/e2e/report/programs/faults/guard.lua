-- A branch that changes after the loop was compiled, with side traces off. Repaired, it is stable.
jit.opt.start("hotexit=1000")
local turn = arg[1] == "repaired" and math.huge or 1000

local function count(limit)
   local sum = 0
   for i = 1, limit do
      if i < turn then sum = sum + 1 else sum = sum + 2 end -- fault
   end
   return sum
end

count(50000)
