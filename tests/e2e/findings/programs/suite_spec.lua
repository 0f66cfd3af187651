-- Tests for busted. The function under test sorts by insertion.
-- luacheck: std +busted
local function ranked(scores)
   local result = {}
   for _, score in ipairs(scores) do
      local at = 1
      while result[at] and result[at] < score do at = at + 1 end -- planted: a quadratic search
      table.insert(result, at, score)
   end
   return result
end

describe("ranked", function()
   for size = 2000, 2015 do
      it("keeps " .. size .. " scores", function()
         local scores = {}
         for i = 1, size do scores[i] = i end
         assert.are.equal(size, #ranked(scores))
      end)
   end
end)
