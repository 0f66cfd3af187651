"""`vmscope attach` on LuaJIT states that were made without vmscope."""

import subprocess
from pathlib import Path

import pytest
from attaching import attached, running, status_of, wait_until, wait_until_left_alone
from luajit_hosts import (
    NEOVIM_PLUGIN,
    NGINX_APP,
    NGINX_LOCATIONS,
    WRK_SCRIPT,
    leader,
    listener,
    live_tables,
    tables_made,
)
from nginx_server import serve

# Each line of input is an expression, and the reply is its value.
SERVER = """
    local function leaf(i) return {i} end
    jit.off(leaf)
    function leak() kept = {} for i = 1, 1000 do kept[i] = leaf(i) end return #kept end
    function hot() local sum = 0 for i = 1, 1e6 do sum = sum + i % 7 end return sum end
    local function numbers() for i = 1, 300 do coroutine.yield(i) end end
    local endless = coroutine.wrap(function() while true do numbers() end end)
    function switch() local sum = 0 for _ = 1, 300 do sum = sum + endless() end return sum end
    function fingerprint()
        local address = require("jit.util").funcinfo(coroutine.resume).addr
        local handlers = next(debug.getregistry()._VMEVENTS or {})
        return table.concat({tostring(jit.status()), tostring(debug.gethook()), address,
                             tostring(handlers), tostring(require), tostring(jit.attach)}, " ")
    end
    io.stdout:setvbuf("line")
    print("ready")
    for line in io.lines() do print(loadstring("return " .. line)()) end
"""


def start(luajit, source):
    return running(luajit.executable, luajit.folder / luajit.write(source))


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


def let_it_work(pid, ticks=15):
    wanted = cpu_ticks(pid) + ticks
    wait_until(lambda: cpu_ticks(pid) >= wanted, "the program has worked")


def test_each_attach_has_its_own_options_and_leaves_the_state_as_it_was(luajit, tmp_path):
    with start(luajit, "package.loaded.uv = {}" + SERVER) as program:
        before = program.ask("switch(), fingerprint()")
        for features in ("calls", "live", "samples,jit", "calls"):
            with attached(tmp_path, program.pid, "--record", features) as profile:
                assert program.ask("leak(), hot(), switch()") == "1000\t2999998\t45150"
            if features == "calls":
                assert profile.of("leaf") == 1000
            elif features == "live":
                assert live_tables(profile, "leaf") == 1000
            else:
                assert ("hot",) in profile.rows("select function from deopts")
            assert program.ask("switch(), fingerprint()") == before
        wait_until_left_alone(program.pid)


def test_the_call_that_lets_the_adapter_in_or_out_may_be_one_that_it_changes(luajit, tmp_path):
    source = """
        package.loaded.uv = {}
        local function numbers() for i = 1, 200 do coroutine.yield(i) end end
        local function total(iterator) local n = 0 for i in iterator do n = n + i end return n end
        io.stdout:setvbuf("line")
        print("ready")
        while io.read() do
            local first = coroutine.wrap(numbers)
            print(total(coroutine.wrap(numbers)) + total(coroutine.wrap(numbers)) + total(first))
        end
    """
    with start(luajit, source) as program:
        wait_until(lambda: status_of(program.pid, "State").startswith("S"), "it waits for input")
        with attached(tmp_path, program.pid):
            assert program.ask("sum") == "60300"
        assert program.ask("sum") == "60300"


@pytest.mark.statistical
def test_a_compiled_loop_that_never_ends_is_sampled(luajit, tmp_path):
    source = """
        local function forever() local x = 1 while true do x = (x * 31 + 7) % 1000003 end end
        print("ready") io.flush() forever()
    """
    with start(luajit, source) as program:
        let_it_work(program.pid, 2)
        with attached(tmp_path, program.pid) as profile:
            let_it_work(program.pid)
    assert leader(profile) == "forever"


def test_code_that_calls_no_c_function_is_reached(luajit, tmp_path):
    source = """
        jit.off()
        local function step(x) return x + 1 end
        print("ready") io.flush()
        while true do step(1) end
    """
    with start(luajit, source) as program:
        for _ in range(2):
            with attached(tmp_path, program.pid, "--record", "calls") as profile:
                let_it_work(program.pid)
            assert profile.of("step") > 100


def test_states_on_other_threads_and_new_ones_are_recorded(tmp_path, states_host, monkeypatch):
    monkeypatch.chdir(states_host.parent)
    with running(states_host, "server") as program:
        with attached(tmp_path, program.pid, "--record", "alloc") as profile:
            assert program.ask("work") == program.greeting
            let_it_work(program.pid)
        assert program.ask("work") == program.greeting
    assert profile.of("until_told", "total_cpu_ns") > 0
    assert tables_made(profile, "leaf") == 100 * 1000


@pytest.mark.statistical(only_bounds=True)
def test_nginx(public_folder, tmp_path):
    (public_folder / "app.lua").write_text(NGINX_APP)
    with serve(public_folder, NGINX_LOCATIONS, None, 2, "nobody nogroup") as server:
        children = Path(f"/proc/{server.master}/task/{server.master}/children")
        wait_until(lambda: len(children.read_text().split()) == 2, "nginx has its workers")
        reply = server.get("/hash")
        for options in ((), ("--record", "calls"), ()):
            count = 2 if options else 10
            with attached(tmp_path, server.master, "--flush", "0.05", *options) as profile:
                wait_until(lambda: len(profile.rows("select id from processes")) == 3, "all joined")
                assert [server.get("/hash") for _ in range(count)] == [reply] * count
            assert profile.rows("select name, count from regions") == [("location /hash", count)]
            assert profile.of("planted") == count if options else leader(profile) == "planted"
        assert server.get("/hash") == reply
    assert (public_folder / "error.log").read_text() == ""


@pytest.mark.statistical(only_bounds=True)
def test_neovim(tmp_path, monkeypatch):
    (tmp_path / "plugin.lua").write_text(f"""{NEOVIM_PLUGIN}
        local function say(text) io.write(text, "\\n") io.flush() end
        local input = vim.loop.new_pipe()
        input:open(0)
        input:read_start(vim.schedule_wrap(function() say(Check()) end))
        vim.schedule(function() say(Check()) end)
    """)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = ("nvim", "--headless", "--clean", "-n", "-c", f"luafile {tmp_path}/plugin.lua")
    with running(*command) as editor:
        with attached(tmp_path, editor.pid) as profile:
            assert editor.ask("check") == editor.greeting
        assert editor.ask("check") == editor.greeting
    assert leader(profile) == "planted"
    assert profile.of("vim.api.nvim_buf_get_lines", "total_cpu_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_wrk(tmp_path):
    (tmp_path / "load.lua").write_text(WRK_SCRIPT)
    with listener() as (url, paths):
        command = ["wrk", "-t2", "-c2", "-d5m", "-s", tmp_path / "load.lua", url]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as wrk:
            try:
                wait_until(lambda: len(paths) == 2, "both threads have sent a request")
                with attached(tmp_path, wrk.pid) as profile:
                    let_it_work(wrk.pid, 30)
                let_it_work(wrk.pid, 3)
                assert wrk.poll() is None and len(paths) == 2
            finally:
                wrk.kill()
    assert leader(profile) == "planted"
