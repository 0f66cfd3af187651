-- Adds up stock with LuaSQL, and asks the database about each item in turn.
local database = require("luasql.sqlite3").sqlite3():connect(":memory:")
database:execute("CREATE TABLE stock (item, amount)")
database:execute([[WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 2000)
                   INSERT INTO stock SELECT i, i % 7 FROM n]])

local function total(items)
   local sum = 0
   for item = 1, items do
      local sql = "SELECT sum(amount) FROM stock WHERE item = " .. item
      local cursor = database:execute(sql) -- planted: a query for each item
      sum = sum + cursor:fetch()
      cursor:close()
   end
   return sum
end

for _ = 1, 3 do total(600) end
