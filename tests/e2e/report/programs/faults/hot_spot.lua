-- Looks names up in a list. Repaired, it uses a set, and its time spreads over many stages.
local repaired = arg[1] == "repaired"
local names, known = {}, {}
for i = 1, 2000 do
   names[i] = "name" .. i
   known[names[i]] = true
end

local function contains(name)
   if repaired then return known[name] end
   for i = 1, #names do if names[i] == name then return true end end -- fault
end

local stages = {}
for i = 1, 12 do
   stages[i] = load("local sum = 0 for i = 1, 300 do sum = sum + i % 7 end", "=stage" .. i)
end

-- Reading the CPU clock invites the scheduler in, which skews samples, so it is read seldom.
repeat
   for round = 1, 3000 do
      stages[round % #stages + 1]()
      contains("missing")
   end
until os.clock() > 0.4
