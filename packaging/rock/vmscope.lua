-- The rock's module. One rock serves every Lua, so this picks the adapter for the one that runs.

local source = debug.getinfo(1, "S").source
local tree, rocks = source:match("^@(.*)share/lua/(%d%.%d)/vmscope%.lua$")
assert(tree, "vmscope.lua is not where LuaRocks put it")

local runtime = package.loaded.jit and "luajit/2.1" or "lua/" .. _VERSION:match("%d+%.%d+")
local problem
for _, libraries in ipairs({"lib", "lib64"}) do
    local folder = tree .. libraries .. "/luarocks/rocks-" .. rocks .. "/vmscope/@VERSION@/native"
    local adapter = folder .. "/lib/vmscope/" .. runtime .. "/vmscope.so"
    local open, reason = package.loadlib(adapter, "luaopen_vmscope")
    if open then
        return open(...)
    end
    problem = problem or reason
end
error("cannot load vmscope: " .. problem)
