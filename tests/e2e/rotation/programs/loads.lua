-- As loads.py. No call here is a tail call, which would leave no frame.
local function answer()
  print("ready")
  io.stdout:flush()
  local line = io.read()
  return line
end

local function old()
  local line = answer()
  return line
end

local name = "old"
while name ~= "" do
  local text = "local f = ... local function %s() local line = f() return line end return %s"
  name = (name == "old" and old or load(text:format(name, name))(answer))()
  collectgarbage()
end
