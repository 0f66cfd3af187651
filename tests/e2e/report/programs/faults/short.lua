-- Ends before many ticks have passed. Repaired, it runs for longer.
local seconds = arg[1] == "repaired" and 0.3 or 0
repeat until os.clock() > seconds
