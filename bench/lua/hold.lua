-- Keeps as many tables alive as its argument says, then prints its peak resident memory in bytes.

local held = {}
for i = 1, tonumber((...)) do
    held[i] = {}
end
local status = assert(io.open("/proc/self/status")):read("a")
print(status:match("VmHWM:%s*(%d+)") * 1024, #held)
