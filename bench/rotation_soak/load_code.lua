-- As load_code.py, with new names. It waits by reading a line, since Lua cannot sleep.
local FUNCTIONS = 12

-- Under LuaJIT, each load also has a trace that is compiled and left, and one that is aborted.
local LOOPS = [[
local function loops_%d()
  local sum = 0
  for i = 1, 300 do sum = sum + (i %% 50 == 0 and 2 or 1) end
  for i = 1, 300 do sum = sum + (function() return i end)() end
  return sum
end
loops_%d()]]

local function await_line()
  return io.read() ~= nil
end

for round = 1, math.huge do
  local lines, names = { LOOPS:format(round, round) }, {}
  for i = 1, FUNCTIONS do
    local name = ("step_%d_%d"):format(round, i)
    lines[i + 1] = ("local function %s(chain, at) return (chain[at](chain, at + 1)) end"):format(
      name
    )
    table.insert(names, math.random(i), name)
  end
  lines[#lines + 1] = "return {" .. table.concat(names, ", ") .. "}"
  local chain = assert(load(table.concat(lines, "\n")))()
  chain[#chain + 1] = await_line
  if not chain[1](chain, 2) then
    break
  end
  -- A trace keeps its code loaded, and LuaJIT by itself flushes them only once it has a thousand.
  if jit and round % 20 == 0 then
    jit.flush()
  end
end
