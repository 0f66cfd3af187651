"""The program behaves as it does unprofiled, in every mode."""

import http.server
import re
import threading

import pytest
from harness import BUILD, Profile, execute

JIT_ON = ["samples,jit", "live,gc,jit"]
JIT_OFF = ["calls", "calls,live,gc,jit,types,trace"]
modes = pytest.mark.parametrize("features", JIT_ON + JIT_OFF)

# Whether an overflow's message has a position, and which, depends on what the JIT has compiled.
OVERFLOWS = """
    local function sink(n) return 1 + sink(n + 1) end
    local function spread(n, ...) return 1 + spread(n + 1, n) end
    local function through_c(n) return os.time() + through_c(n + 1) end
    local function show(ok, message) print(ok, (message:gsub("program.lua:%d+: ", ""))) end
    local function handle(message) return "handled: " .. message end
    local function goes_on() local t = {} for i = 1, 1e5 do t[i % 10] = {i} end return #t end
"""


@modes
def test_a_rescued_overflow_is_the_same_error(luajit, features):
    program = (
        OVERFLOWS
        + """
    for _, descend in ipairs {sink, spread, through_c, sink} do
        show(pcall(descend, 1))
        show(coroutine.resume(coroutine.create(descend), 1))
        print(goes_on())
    end
    show(xpcall(sink, handle, 1))
    """
    )
    profile = luajit.record(program, "--quiet", "--record", features)
    assert profile.run.stdout == luajit.run(program).stdout
    assert profile.run.stderr == ""


@pytest.mark.parametrize("features", JIT_ON)
def test_compiled_code_runs_up_to_the_last_slot_of_the_stack(luajit, features):
    program = """
        local function leaf() local x = 0 for i = 1, 4 do x = x + i end return x end
        for _ = 1, 200 do leaf() end
        local deepest = 0
        local function descend(n)
            deepest = n
            if n > 21000 then leaf() end
            return 1 + descend(n + 1)
        end
        jit.off(descend)
        print(select(2, pcall(descend, 1)):match("stack overflow"), deepest)
        for _ = 1, 12 do collectgarbage() end
        for i = 1, 100 do local _ = i * 2 end -- afterwards
    """
    flags = ["-Ohotexit=200"]
    profile = luajit.record(program, "--quiet", "--record", features, flags=flags)
    assert profile.run.stdout == luajit.run(program, *flags).stdout
    assert profile.run.stderr == ""
    assert (luajit.line("afterwards"),) in profile.rows("select site_line from compilations")


@modes
@pytest.mark.parametrize("seed", [1, 2])
def test_interrupts_and_overflows_land_anywhere(luajit, features, seed):
    program = (
        OVERFLOWS
        + f"""
    math.randomseed({seed})
    local vmscope = package.preload.vmscope and require "vmscope"
    local works = {{
        goes_on,
        function() sink(1) end,
        function() spread(1) end,
        function() coroutine.wrap(sink)(1) end,
        function() for _ = 1, 500 do ("a b c"):gsub("%a", function(s) return s .. s end) end end,
        function() for i = 1, 200 do loadstring("return " .. i)(); newproxy(true) end end,
        function() for _ = 1, 200 do coroutine.wrap(function() coroutine.yield() end)() end end,
    }}
    local function time_out() debug.sethook() error("timeout", 0) end
    local function endless() while true do end end
    jit.off(endless)
    local function attempt(work, delay)
        debug.sethook(time_out, "", delay)
        work()
        endless()
    end
    local function last() end
    for round = 1, 40 do
        local work, delay = works[math.random(#works)], math.random(10 ^ math.random(5))
        if vmscope and round % 3 == 0 then vmscope.begin_region("attempt") end
        local ok, message = pcall(attempt, work, delay)
        debug.sethook()
        if vmscope and round % 3 == 0 then vmscope.end_region("attempt") end
        assert(not ok and (message:find("timeout$") or message:find("stack overflow")), message)
    end
    last()
    print(goes_on(), debug.gethook())
    assert(not vmscope or vmscope.results())
    """
    )
    profile = luajit.record(program, "--quiet", "--record", features, "--rate", "5000", timeout=60)
    assert profile.run.stdout == luajit.run(program).stdout
    assert profile.value("select ended_cleanly from processes") == 1
    if features in JIT_OFF:
        assert profile.of("last") == 1


@pytest.mark.parametrize("flags", [(), ("-jv=/dev/null",), ("-jdump=b,/dev/null",)])
def test_a_trace_may_abort_with_no_lua_function_on_the_stack(luajit, flags):
    program = """
        local words = {"a", "b"}
        local function join() return table.concat(words) end
        for _ = 1, 2000 do assert(coroutine.wrap(join)() == "ab") end
    """
    profile = luajit.record(program, flags=flags)
    assert ("join",) in profile.rows("select function from deopts where kind = 'abort'")


class Sink(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("options", ["", "record = 'calls,alloc'"])
def test_wrk_makes_a_state_on_one_thread_and_runs_it_on_another(tmp_path, options):
    (tmp_path / "load.lua").write_text(f"""
        function init() require("vmscope").start {{output = "load.vms", {options}}} end
        local function body() local s = "" for i = 1, 2000 do s = s .. i .. "," end return s end
        function request() return wrk.format("POST", "/", nil, body()) end
    """)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        env = {"LUA_CPATH": f"{BUILD}/lib/vmscope/luajit/2.1/?.so"}
        run = execute("wrk", "-t1", "-c2", "-d1s", "-s", "load.lua", url, cwd=tmp_path, env=env)
        server.shutdown()
    assert re.search(r"\b[1-9]\d* requests in", run.stdout)
    assert Profile(tmp_path / "load.vms").of("body", "total_cpu_ns") > 0
