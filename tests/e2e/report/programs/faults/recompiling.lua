-- Loads the same code for each use, so that it is compiled each time. Repaired, it loads it once.
local source = "local sum = 0 for i = 1, 80 do sum = sum + i % 7 + math.sqrt(i) end return sum"
local cached = arg[1] == "repaired" and load(source)

repeat
   for _ = 1, 100 do
      local formula = cached or load(source)
      formula()
   end
until os.clock() > 0.4
