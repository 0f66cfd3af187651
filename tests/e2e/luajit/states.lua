-- The functions that states.c calls.
-- luacheck: globals brief light heavy inner outer until_told run_inner_state kept jit

local function churn(turns)
    local sum = 0
    for i = 1, turns do
        sum = (sum * 31 + i) % 1000003
    end
    return sum
end

local function leaf(i)
    return {i}
end
-- Compiled, it would be shown as part of its caller.
jit.off(leaf)

function brief()
    kept = {}
    for i = 1, 1000 do
        kept[i] = leaf(i)
    end
    return #kept + coroutine.wrap(churn)(1000)
end

function light()
    return churn(3000) + 1
end

function heavy()
    return churn(9000) + 1
end

function inner()
    brief()
    return churn(1e7) + 1
end

function outer()
    return run_inner_state() + churn(1e7)
end

function until_told()
    while true do
        churn(1e9)
    end
end
