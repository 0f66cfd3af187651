-- Given a file, it records itself into that.
local function work()
    return #("x"):rep(100000)
end

if arg[1] then
    require("vmscope").start{record = "calls", output = arg[1]}
end
for _ = 1, 25 do
    work()
end
print("done")
