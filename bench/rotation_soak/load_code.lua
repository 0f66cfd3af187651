-- As load_code.py, with new names. It waits by reading a line, since Lua cannot sleep.
local FUNCTIONS = 12

local function await_line()
  return io.read() ~= nil
end

for round = 1, math.huge do
  local lines, names = {}, {}
  for i = 1, FUNCTIONS do
    local name = ("step_%d_%d"):format(round, i)
    lines[i] = ("local function %s(chain, at) return (chain[at](chain, at + 1)) end"):format(name)
    table.insert(names, math.random(i), name)
  end
  lines[#lines + 1] = "return {" .. table.concat(names, ", ") .. "}"
  local chain = assert(load(table.concat(lines, "\n")))()
  chain[#chain + 1] = await_line
  if not chain[1](chain, 2) then
    break
  end
end
