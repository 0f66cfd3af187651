-- `vmscope run` points LUA_INIT here. This starts recording, then runs the user's own LUA_INIT.

local major, minor = _VERSION:match("(%d+)%.(%d+)")
local luajit = package.loaded.jit
local runtime = luajit and luajit.version or _VERSION
local folder = luajit and "luajit/" .. runtime:match("%d+%.%d+") or "lua/" .. major .. "." .. minor

local function read_all(path)
    local file = io.open(path, "rb")
    if file then
        local text = file:read("*a")
        file:close()
        return text
    end
end

-- A file that is opened here would leave a finaliser behind, and one that runs at the stack's limit
-- changes the program's error. So none is opened unless the adapter is missing.
local function load_adapter()
    local failures = {}
    for root in (os.getenv("VMSCOPE_ADAPTERS") or ""):gmatch("[^:]+") do
        local path = root .. "/" .. folder .. "/vmscope.so"
        local boot, reason = package.loadlib(path, "vmscope_boot")
        if boot then
            return boot
        end
        failures[#failures + 1] = {path = path, reason = reason}
    end
    local problem = "there is no adapter for " .. runtime
    for _, failure in ipairs(failures) do
        if read_all(failure.path) then
            problem = "the adapter for " .. runtime .. " does not load (" .. failure.reason .. ")"
        end
    end
    local command = (read_all("/proc/self/cmdline") or ""):match("^[%w%p \128-\255]+") or "lua"
    io.stderr:write("vmscope: ", problem, ", so it runs unprofiled. Build one with: ",
        "vmscope build-adapter ", command, "\n")
end

local function load_user_init()
    local name = "LUA_INIT_" .. major .. "_" .. minor
    local init = _VERSION ~= "Lua 5.1" and os.getenv("VMSCOPE_USER_" .. name)
    if not init then
        name = "LUA_INIT"
        init = os.getenv("VMSCOPE_USER_" .. name)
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
