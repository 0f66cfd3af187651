-- A call tree with known counts. The argument adds to the calls that left makes.
local function leaf() end

local function left(times)
   for _ = 1, times do leaf() end
end

local function right()
   leaf() -- private remark
end

for _ = 1, 10 do
   left(3 + (tonumber(arg[1]) or 0))
   right()
end
