"""The program behaves as it does unprofiled, at its limits too, and the profiler stays small."""

import itertools

import pytest
from harness import BUILD
from lua_runtimes import DEFAULT, RUNTIMES, STOCK, Lua, on, with_prelude

MODES = [DEFAULT, "calls", "samples,gc", "live", "calls,live,gc,types"]
every_mode = pytest.mark.parametrize("features", MODES)

# Large frames reach the stack's limit quickly, and `near_limit` calls a function a little below it.
# 5.1 and LuaJIT have lower limits.
NEAR_LIMIT = f"""
    local function pad(n, f)
      local {", ".join(f"v{i}" for i in range(190))}
      return 1 + (n > 0 and pad(n - 1, f) or f(1))
    end
    local function near_limit(f) return 1 + pad(_VERSION == "Lua 5.1" and 0 or 5100, f) end
"""

OVERFLOWS = (
    NEAR_LIMIT
    + """
    local function sink(n)
      local deeper = n + 1
      return 1 + sink(deeper)
    end
    local function nest() return 1 + #string.gsub("a", ".", nest) end
    local function resumes() return 1 + coroutine.wrap(resumes)() end
    local function after() end
    print(pcall(near_limit, sink))
    after()
    print(xpcall(function() near_limit(sink) end, function(e) return "handled: " .. e end))
    print(coroutine.resume(coroutine.create(near_limit), sink))
    print(pcall(nest))
    print(select(2, pcall(resumes)):sub(-60))
    after()
"""
)


@on(*STOCK, "5.2")
@every_mode
def test_a_rescued_overflow_gives_the_same_error(lua, features):
    plain = lua.run(OVERFLOWS)
    profile = lua.record(OVERFLOWS, features, "--max-depth", "500")
    assert "overflow" in plain.stdout and profile.run.stdout == plain.stdout
    if features and "calls" in features:
        assert profile.of("after") == 2


@on("5.3", "5.4")
def test_calls_are_counted_again_after_a_visit_to_the_stack_limit(lua):
    profile = lua.record(
        with_prelude(NEAR_LIMIT)
        + """
            local deepest, stop = 0, nil
            local function dive(n) deepest = n return n == stop and 1 or 1 + dive(n + 1) end
            local function after() end
            pcall(near_limit, dive)
            stop = deepest - 10
            near_limit(dive)
            burn(0.05)
            for _ = 1, 100 do after() end
        """,
        *("calls", "--max-depth", "500"),
    )
    assert profile.of("after") == 100
    assert profile.value("select count from losses where what like '%stack limit%'") >= 2


# Each round is ended by an interrupt, a timeout or an overflow, wherever that lands.
DISTURBED = """
    if jit then jit.off() end
    local vmscope = require "vmscope"
    local seed = 20240229
    local function random(n) seed = seed * 16807 % 2147483647 return math.floor(seed % n) + 1 end
    local function leaf(x) return {x} end
    local steps = {
      function() for i = 1, 50 do leaf(i) end end,
      function() coroutine.wrap(function() leaf(coroutine.yield()) end)() end,
      function() (loadstring or load)("return function() end", "=generated")()() end,
      function() collectgarbage("step") end,
      function() vmscope.region("region", leaf, 1) end,
      function() require "testlib" end,
      function() string.gsub("abc", ".", function(c) return c .. #leaf(c) end) end,
    }
    local function work() for i = 1, 1e9 do steps[i % #steps + 1]() end end
    local function sink() return 1 + sink() end
    local ended = {}
    for round = 1, 120 do
      local microseconds, instructions = random(1500), 100 + random(20000)
      local _, problem = pcall(function()
        if round == 60 then
          near_limit(sink)
        elseif round % 3 == 0 then
          debug.sethook(function() debug.sethook() error("timeout") end, "", instructions)
        else
          t.interrupt_after(microseconds)
        end
        work()
      end)
      local kind = problem:match("interrupted") or problem:match("timeout")
        or problem:match("stack overflow") or problem
      ended[kind] = (ended[kind] or 0) + 1
    end
    print(ended.interrupted, ended.timeout, ended["stack overflow"], debug.gethook() == nil)
    local function afterwards() burn(0.03) end
    burn(0.03)
    afterwards()
"""


@every_mode
def test_interrupts_timeouts_and_overflows_may_land_anywhere(any_lua, features):
    profile = any_lua.record(
        with_prelude(NEAR_LIMIT + DISTURBED), features, "--max-depth", "500", timeout=60
    )
    assert profile.run.stdout == "80\t39\t1\ttrue\n"
    assert profile.value("select ended_cleanly from processes") == 1
    assert profile.value("select count(*) from functions where function = 'afterwards'") == 1


@pytest.mark.parametrize("features", ["calls", "calls,types"])
def test_no_finaliser_runs_inside_the_profilers_hook(lua, features):
    profile = lua.record("""
        local in_hook = 0
        local function finalise()
          local running = debug.getinfo(2, "S")
          local is_quiet = running and running.source == "=quiet" and running.what ~= "main"
          if is_quiet then in_hook = in_hook + 1 end
        end
        local function litter()
          if newproxy then getmetatable(newproxy(true)).__gc = finalise
          else setmetatable({}, {__gc = finalise}) end
        end
        for _ = 1, 1000 do
          local quiet, grown = (loadstring or load)("return function(a) end", "=quiet")(), {}
          local object = setmetatable({}, {})
          litter()
          for i = 1, 1000 do grown[i] = i end
          quiet(object)
        end
        print(in_hook)
    """, features)  # fmt: skip
    assert profile.run.stdout == "0\n"


@pytest.mark.statistical(only_bounds=True)
def test_the_default_sets_no_hook_beside_the_programs(lua):
    profile = lua.record(with_prelude("t.set_c_hook(true) burn(0.1)"), DEFAULT)
    assert profile.of("burn", "total_cpu_ns") > 0
    assert profile.rows("select text from notes where text like '%lua_sethook%'") == []


@on("5.1", "5.4", "5.4-public")
@pytest.mark.parametrize("features", [DEFAULT, "calls"])
def test_memory_is_bounded_when_chunks_keep_being_loaded(lua, features):
    profile = lua.record("""
        local function kilobytes()
          local file = io.open("/proc/self/statm")
          local _, pages = file:read("*n", "*n")
          file:close()
          return pages * 4
        end
        local function load_many(from)
          for i = from, from + 40000 do
            (loadstring or load)("return (function() return " .. i .. " end)()", "=chunk" .. i)()
          end
          return kilobytes()
        end
        local before = load_many(0)
        print(load_many(50000) - before)
    """, features, "--max-nodes", "1000")  # fmt: skip
    assert float(profile.run.stdout) < 2000


def test_a_module_for_another_runtime_names_the_right_one(tmp_path):
    folders = sorted({adapter for _, _, adapter in RUNTIMES.values()})
    for name, folder in itertools.product([*STOCK, "5.2", "luajit_debian"], folders):
        lua = Lua(name, tmp_path, *RUNTIMES[name])
        if folder != lua.adapter:
            path = {"LUA_CPATH": f"{BUILD}/lib/vmscope/{folder}/?.so"}
            run = lua.run('require("vmscope").start{}', env=path, status=1)
            if (name, folder) == ("5.5", "luajit/2.1"):
                assert "undefined symbol: luaL_openlibs" in run.stderr
                continue
            assert f"Put lib/vmscope/{lua.adapter}/?.so in LUA_CPATH" in run.stderr, (name, folder)
