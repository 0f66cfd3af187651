-- Archives every message in a database in memory, which is no part of Lua's heap.
local database = require("luasql.sqlite3").sqlite3():connect(":memory:")
local uv = require("luv")

database:execute("CREATE TABLE messages (body)")
for _ = 1, 200 do
   database:execute("INSERT INTO messages VALUES (zeroblob(500000))")
   uv.sleep(30)
end
