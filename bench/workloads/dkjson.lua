-- Encodes and decodes a document with Debian's dkjson. The argument is the number of round trips.

local json = dofile("/usr/share/lua/5.1/dkjson.lua")

local orders = {}
for id = 1, 300 do
    local items = {}
    for n = 1, id % 5 + 1 do
        items[n] = {sku = ("item-%d-%d"):format(id, n), price = id / 8 + n, count = n}
    end
    orders[id] = {id = id, customer = 'Zoë "' .. id .. '"', paid = id % 3 == 0, items = items}
end

for _ = 1, tonumber((...)) or 20 do
    local copy = json.decode(json.encode(orders))
    assert(#copy == #orders and copy[#copy].customer == orders[#orders].customer)
end
