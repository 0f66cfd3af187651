local function churn()
    local sum = 0
    for i = 1, 20000 do sum = (sum * 31 + i) % 1000003 end -- the hot line
    return sum
end

local function heavy()
    local stop = os.clock() + 0.3
    while os.clock() < stop do churn() end
end

local function light()
    local stop = os.clock() + 0.1
    while os.clock() < stop do churn() end
end

local function nap()
    os.execute("sleep 0.2")
end

local function fibonacci(n)
    return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2)
end

local function make_one()
    local object = {} -- the kept object
    return object
end

if arg[1] == "time" then
    heavy()
    nap()
    light()
else
    fibonacci(15)
    package.loaded.kept = {}
    for i = 1, 3000 do package.loaded.kept[i] = make_one() end
end
print("done")
