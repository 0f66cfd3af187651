-- Prices random orders, and keeps a ledger of some of them.
local vmscope = require("vmscope")

local function make_order(number)
   return { number = number, item = "item " .. number % 500, quantity = number % 7 + 1 }
end

local function price(order)
   local total = 0
   for unit = 1, order.quantity * 20 do
      total = total + unit % 3
   end
   return total
end

local function describe(value)
   return type(value)
end

local ledger = {}

local function settle(first, last)
   local samples = { 1, "one", true, {}, print, coroutine.create(price) }
   for number = first, last do
      local order = make_order(number)
      order.total = price(order)
      order.note = describe(samples[number % #samples + 1])
      order.later = function() return order.total end
      if number % 10 == 0 then
         ledger[#ledger + 1] = order
      end
   end
end

local size = tonumber(arg[1]) or 5000
for batch = 0, 2 do
   settle(batch * size + 1, (batch + 1) * size)
   collectgarbage()
   vmscope.census()
end
