"""The default recording: where time goes while the JIT is on."""

import signal

import pytest
from harness import BUILD


def path_to(profile, function):
    """The names from the outermost frame to the costliest node of `function`."""
    rows = profile.rows(f"""
        with recursive up as (
            select * from (select n.* from nodes n join functions f on f.id = n.function_id
                           where f.function = '{function}' order by n.total_ns desc limit 1)
            union all select n.* from nodes n join up on n.id = up.parent)
        select f.function from up join functions f on f.id = up.function_id
        where f.function != '(thread)' order by up.depth""")
    return [name for (name,) in rows]


def main_tier(profile, function):
    return profile.value(
        f"select tier from tiers where function = '{function}' order by self_ns desc limit 1"
    )


def test_the_default_leaves_the_jit_on_and_sets_no_hook(luajit):
    program = """
        local hooked, stop = false, os.clock() + 0.1
        while os.clock() < stop do hooked = hooked or debug.gethook() ~= nil end
        print(jit.status(), hooked)
    """
    profile = luajit.record(program)
    assert profile.run.stdout == "true\tfalse\n"
    assert profile.value("select sum(calls) from functions") is None


@pytest.mark.statistical
def test_time_is_split_by_what_the_vm_was_doing(luajit):
    program = """
        local function compiled(n) local x = 0 for i = 1, n do x = (x + i) % 1001 end end
        local function interpreted(n) local x = 0 for i = 1, n do x = (x + i) % 1001 end end
        jit.off(interpreted)
        local text = ("a"):rep(300)
        local function in_c(n) for _ = 1, n do text:find(".-b") end end
        local heap = {}
        for i = 1, 20000 do heap[i] = {} end
        local function collecting(n) for _ = 1, n do collectgarbage() end end
        local body = "local x = 0 for i = 1, 8 do " .. ("x = (x * 3 + i) % 7 "):rep(150) .. "end"
        local function measure(name, run, argument)
            local start = os.clock()
            while os.clock() < start + 0.2 do run(argument) end
            print(name, (os.clock() - start) * 1e9)
        end
        measure("compiled", compiled, 1e6)
        measure("interpreted", interpreted, 1e6)
        measure("in_c", in_c, 20)
        measure("collecting", collecting, 10)
        local chunk = loadstring(body)
        jit.opt.start("hotloop=2")
        measure("compiling", function() for _ = 1, 20 do jit.flush(); chunk() end end)
    """
    profile = luajit.record(program)
    measured = {k: float(v) for k, v in map(str.split, profile.run.stdout.splitlines())}
    for name in ("compiled", "interpreted", "in_c", "collecting"):
        assert profile.of(name, "total_cpu_ns") == pytest.approx(measured[name], rel=0.3)
    assert main_tier(profile, "compiled") == "jit"
    assert main_tier(profile, "interpreted") == "interp"
    assert path_to(profile, "string.find") == ["(main chunk)", "measure", "in_c", "string.find"]
    assert path_to(profile, "(gc)")[-3:] == ["collecting", "collectgarbage", "(gc)"]
    assert profile.of("(compile)", "self_cpu_ns") > measured["compiling"] / 5


@pytest.mark.statistical
def test_compiled_code_has_its_whole_stack_with_inlined_frames_and_coroutines(luajit):
    program = """
        local meta = {}
        function meta.__index(_, x)
            if x > 0 then return math.sin(math.exp(math.cos(x))) end -- hot
        end
        local proxy = setmetatable({}, meta)
        local function inlined(x) return 1 + proxy[x] end
        local function loop(...)
            local sum = 0
            for i = 1, 3e6 do sum = sum + select(2, pcall(inlined, i)) end
            return sum
        end
        local function body() loop(1, 2) end
        local function outer() coroutine.resume(coroutine.create(body)) end
        coroutine.wrap(outer)()
    """
    profile = luajit.record(program)
    assert path_to(profile, "meta.__index") == [
        *("(main chunk)", "coroutine.wrap function", "outer", "coroutine.resume", "body", "loop"),
        *("pcall", "inlined", "meta.__index"),
    ]
    assert profile.of("meta.__index", "total_ns") > profile.of("loop", "total_ns") / 2
    hottest = profile.value("select site_line from lines order by self_ns desc limit 1")
    assert hottest == luajit.line("hot")


WAITS = """
    local function shell() os.execute("sleep 0.2") end
    local function foreign() assert(ffi.C.poll(nil, 0, 200) == 0) end
    local function inlined(ms)
        if ms >= 0 then assert(ffi.C.poll(nil, 0, ms) == 0) end -- wait
    end
    local function compiled() for i = 1, 200 do inlined(math.floor(i / 200) * 200) end end
    for _, wait in ipairs {shell, foreign, compiled} do
        local start = now()
        wait()
        print(now() - start)
        spin(0.03)
    end
"""


def test_no_wait_is_cut_short(luajit):
    assert [float(took) >= 2e8 for took in luajit.record(WAITS).run.stdout.split()] == [True] * 3


@pytest.mark.statistical
def test_waiting_belongs_to_the_call_and_its_line(luajit):
    profile = luajit.record(WAITS)
    for name, took in zip(
        ("shell", "foreign", "compiled"), profile.run.stdout.split(), strict=True
    ):
        assert profile.of(name, "total_ns") == pytest.approx(float(took), rel=0.3)
        assert profile.of(name, "total_cpu_ns") < 3e7
    assert path_to(profile, "(FFI call)")[-3:] == ["compiled", "inlined", "(FFI call)"]
    assert luajit.line("wait") == profile.value(
        "select site_line from lines where function = 'inlined' order by total_ns desc limit 1"
    )
    assert profile.value("select sum(time_ns) from states where state = 'blocked'") > 5e8


@pytest.mark.statistical(only_bounds=True)
def test_a_killed_process_shows_the_compiled_loop_that_never_ended(luajit):
    program = """
        local pid, time = ffi.C.getpid(), ffi.new("long[2]")
        local function endless()
            while true do
                ffi.C.clock_gettime(3, time)
                ffi.C.kill(pid, 9 * math.floor(tonumber(time[1]) / 4e8))
            end
        end
        endless()
    """
    profile = luajit.record(program, "--flush", "0.05", status=None)
    assert profile.run.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert profile.of("endless", "total_cpu_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_a_forked_child_is_sampled_and_exec_leaves_no_timer(luajit):
    program = """
        local function in_child() spin(0.3) end
        local function in_parent() spin(0.3) end
        if ffi.C.fork() == 0 then
            in_child()
            local busy = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"
            ffi.C.execl("/bin/sh", "sh", "-c", busy, nil)
        end
        in_parent()
        local status = ffi.new("int[1]")
        ffi.C.wait(status)
        print(status[0])
    """
    profile = luajit.record(program)
    assert profile.run.stdout == "0\n"
    assert profile.value("select count(*) from processes") == 2
    for name in ("in_child", "in_parent"):
        assert profile.of(name, "total_cpu_ns") > 0


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("hook", ['"", 100000', '"l"', '"cr"'])
def test_a_hook_of_the_program_misses_nothing(luajit, hook):
    program = f"""
        jit.off()
        local events = 0
        local function work() local x = 0 for i = 1, 20 do x = x + i end end
        local function hooked() for _ = 1, {2e4 if "l" in hook else 3e5} do work() end end
        debug.sethook(function() events = events + 1 end, {hook})
        hooked()
        debug.sethook()
        print(events)
    """
    profile = luajit.record(program)
    assert profile.run.stdout == luajit.run(program).stdout
    assert profile.of("hooked", "total_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_luajits_own_profiler_works_beside_it(luajit):
    profile = luajit.record("spin(0.2)", flags=["-jp=f"])
    assert "spin" in profile.run.stdout
    assert profile.of("spin", "total_cpu_ns") > 0


@pytest.mark.statistical
def test_time_in_a_finaliser_is_the_collectors(luajit):
    program = """
        getmetatable(newproxy(true)).__gc = function() spin(0.15) end
        collectgarbage()
    """
    assert luajit.record(program).of("(gc)", "total_cpu_ns") > 1e8


def test_a_deep_stack_is_whole(luajit):
    program = """
        local function descend(n) if n == 0 then spin(0.1) else descend(n - 1) end return n end
        descend(10000)
    """
    profile = luajit.record(program)
    assert path_to(profile, "spin") == ["(main chunk)", *["descend"] * 10001, "spin"]


@pytest.mark.statistical(only_bounds=True)
def test_stacks_that_move_and_unwind_survive_the_highest_rate(luajit):
    program = """
        local function grow(n, ...)
            if n == 0 then return ("x"):rep(9):gsub(".", string.upper) end
            if n % 50 == 0 then coroutine.yield(...) end
            return (select(2, pcall(grow, n - 1, n)))
        end
        local stop, rounds = os.clock() + 0.5, 0
        while os.clock() < stop do
            rounds = rounds + 1
            local worker = coroutine.create(grow)
            while coroutine.resume(worker, rounds % 7 == 0 and 4000 or 150) do end
            table.sort({3, 1, 2}, function(a, b) return not pcall(error) and a < b end)
            loadstring("for i = 1, 100 do local _ = {i} end", "chunk" .. rounds)()
            if rounds % 20 == 0 then collectgarbage() end
        end
    """
    profile = luajit.record(program, "--rate", "10000", "--record", "samples,jit,alloc,gc")
    assert profile.of("grow", "total_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_stripped_bytecode_is_named_by_its_exports(luajit):
    program = """
        local source = "return {work = function(n) for i = 1, n do n = n + i % 7 end end}"
        package.loaded.packed = loadstring(string.dump(loadstring(source), true), "=packed")()
        package.loaded.packed.work(2e7)
    """
    assert luajit.record(program).of("packed.work", "self_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_a_c_function_has_its_modules_name_when_a_signal_ends_the_program(luajit):
    program = """
        local library = require "testlib"
        library.spin(0.1)
        ffi.C.kill(ffi.C.getpid(), 15)
    """
    env = {"LUA_CPATH": f"{BUILD}/tests/lua/5.1/?.so"}
    profile = luajit.record(program, env=env, status=None)
    assert profile.run.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert profile.of("testlib.spin", "total_cpu_ns") > 0
