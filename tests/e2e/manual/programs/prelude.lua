-- What the manual's fragments of Lua leave to the reader.
-- luacheck: no unused
local client = {write = function() end}
local function import(name) return name:upper() end
local function query() return {} end
local function render() return "" end

