-- Debian's luacheck, on any Lua up to 5.4 and on LuaJIT. It checks the files or folders given, or
-- else all of Penlight, and exits with status 1 if it has warnings, as it does for Penlight.

local modules = "/usr/share/lua/5.1/"
package.path = package.path .. ";" .. modules .. "?.lua;" .. modules .. "?/init.lua"

local targets = select("#", ...) > 0 and {...} or {modules .. "pl"}
_G.arg = {[0] = "luacheck", "--no-config", "--no-color", "--no-cache"}
for _, target in ipairs(targets) do
    table.insert(_G.arg, target)
end
require "luacheck.main"
