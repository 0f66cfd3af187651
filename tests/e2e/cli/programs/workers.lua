-- Four processes that each call `work` 10^N times when the file `round` says N.
local t = require "testlib"

local function work() end
local function other() end

local function first_line(path)
    local file = assert(io.open(path))
    local line = file:read()
    file:close()
    return line
end

local function serve(forks_late)
    local done
    local text = first_line("round")
    while text ~= "end" do
        if text == done then
            t.sleep(0.01)
        else
            if forks_late and text == "1" and t.fork() == 0 then
                forks_late = false
            end
            for _ = 1, 10 ^ tonumber(text) do
                work()
            end
            other()
            done = text
            io.stdout:write(first_line("/proc/self/stat"):match("%d+"), "\n")
            io.stdout:flush()
        end
        text = first_line("round")
    end
end

if t.fork() == 0 then
    serve(false)
elseif t.fork() == 0 then
    if t.fork() == 0 then
        serve(false)
    end
else
    serve(true)
end
