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

repeat
   for _, stage in ipairs(stages) do
      stage()
      contains("missing")
   end
until os.clock() > 0.4
