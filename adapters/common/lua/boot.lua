-- Under `vmscope run`, the loader gives this as LUA_INIT once it has found an adapter that loads.
-- It starts recording, then runs the user's own LUA_INIT.

local major, minor = _VERSION:match("(%d+)%.(%d+)")
local folder = package.loaded.jit and "luajit/2.1" or "lua/" .. major .. "." .. minor

local function load_adapter()
    local boot, problem
    for root in os.getenv("VMSCOPE_ADAPTERS"):gmatch("[^:]+") do
        boot, problem = package.loadlib(root .. "/" .. folder .. "/vmscope.so", "vmscope_boot")
        if boot then
            return boot
        end
    end
    io.stderr:write("vmscope: this Lua runs unprofiled: ", problem, "\n")
end

local function load_user_init()
    local name = "LUA_INIT_" .. major .. "_" .. minor
    local init = _VERSION ~= "Lua 5.1" and os.getenv(name)
    if not init then
        name = "LUA_INIT"
        init = os.getenv(name)
    end
    if not init then
        return nil
    end
    local chunk, problem
    if init:sub(1, 1) == "@" then
        chunk, problem = loadfile(init:sub(2))
    else
        chunk, problem = (rawget(_G, "loadstring") or load)(init, "=" .. name)
    end
    return chunk or error(problem, 0)
end

local boot, user_init = load_adapter(), load_user_init()
if boot then
    boot()
end
if user_init then
    user_init()
end
