local work = require("work")

local function inner()
    work.spin(0.4)
    work.allocate(3 * 1024 * 1024)
end

local function outer()
    work.call_back(inner)
end

outer()
