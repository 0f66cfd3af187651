"""`vmscope attach` on the `lua` command, Redis and HAProxy."""

import hashlib

import pytest
from attaching import attached, running, status_of, wait_until, wait_until_left_alone
from harness import LUAS
from lua_hosts import ACTION, LIBRARY, SCRIPT, haproxy, redis, reply_on

SERVER = """
local function slow(n) local h = 0 for i = 1, n do h = (h * 31 + i) % 1000003 end return h end
local function own_hook() end
local function library() return coroutine.resume, os.exit, require, debug.sethook end
local before, kept = {library()}, {}
local commands = {}
function commands.work() kept[#kept + 1] = ("x"):rep(1000) .. #kept return (slow(1000)) end
function commands.hook() debug.sethook(own_hook, "", 1000) return "hooked" end
function commands.check()
    for i, now in ipairs{library()} do if now ~= before[i] then return "wrapped" end end
    local hook, mask, count = debug.gethook()
    return not hook and "as before" or hook == own_hook and mask == "" and count
end
function commands.spin() print("spinning") io.flush() while true do end end
local function serve()
    print("ready") io.flush()
    while true do print(commands[io.read()]()) io.flush() end
end
if ... then coroutine.wrap(serve)() else serve() end
"""


@pytest.fixture
def server_file(tmp_path):
    (tmp_path / "server.lua").write_text(SERVER)
    return tmp_path / "server.lua"


@pytest.mark.parametrize(
    ("version", "arguments"), [("5.1", ["in a coroutine"]), ("5.4", []), ("5.5", [])]
)
def test_a_waiting_program_is_counted_and_left_as_it_was(tmp_path, server_file, version, arguments):
    with running(LUAS[version], server_file, *arguments) as program:
        answer = program.ask("work")
        for hook in "as before", "1000":
            with attached(
                tmp_path, program.pid, "--record=calls,live", "--alloc-rate=0"
            ) as profile:
                assert [program.ask("work") for _ in range(5)] == [answer] * 5
            assert profile.of("slow") == 5
            last = "census = (select max(census) from live)"
            kept = f"select sum(bytes) from live where function = 'commands.work' and {last}"
            assert profile.value(kept) >= 5000
            assert program.ask("check") == hook
            assert program.ask("hook") == "hooked"
        wait_until_left_alone(program.pid)


@pytest.mark.statistical
@pytest.mark.parametrize("arguments", [[], ["in a coroutine"]])
def test_a_loop_that_neither_calls_nor_allocates_is_found(tmp_path, server_file, arguments):
    with running(LUAS["5.4"], server_file, *arguments) as program:
        assert program.ask("spin") == "spinning"
        for _ in range(2):
            with attached(tmp_path, program.pid, "--duration=0.4") as profile:
                profile.command.wait()
            cpu = dict(profile.rows("select function, self_cpu_ns from functions"))
            cpu.pop("(profiler)", None)
            assert max(cpu, key=cpu.get) == "commands.spin"


def test_a_program_that_never_runs_is_said_to(tmp_path, server_file):
    with running(LUAS["5.4"], server_file) as program:
        wait_until(lambda: status_of(program.pid, "State").startswith("S"), "it waits")
        with attached(tmp_path, program.pid) as profile:
            pass
        assert "No Lua code ran" in profile.summary
        assert program.ask("check") == "as before"


def test_both_states_of_redis_are_counted_each_time(tmp_path):
    sha = hashlib.sha1(SCRIPT.encode()).hexdigest()
    with redis(tmp_path, busy_ms=20000) as server:

        def use():
            return server.ask("eval", SCRIPT, 0, 50000), server.ask("fcall", "price", 0, 50000)

        server.ask("function", "load", LIBRARY)
        plain = use()
        for _ in range(2):
            with attached(tmp_path, server.process.pid, "--record=calls") as profile:
                assert [use() for _ in range(3)] == [plain] * 3
            calls = dict(profile.rows("select function, calls from functions"))
            assert [calls.get(name) for name in (sha, "slow", "price", "crunch")] == [3] * 4
        server.ask("config", "set", "busy-reply-threshold", 10)
        endless = server.send("eval", "while true do end", 0)
        while not server.ask("ping").startswith("-BUSY"):
            pass
        assert server.ask("script", "kill") == "+OK"
        assert "Script killed by user" in reply_on(endless)


@pytest.mark.parametrize("load", ["lua-load", "lua-load-per-thread"])
def test_the_actions_of_haproxy_are_counted_each_time(tmp_path, load):
    with haproxy(tmp_path, ACTION, load=load) as server:
        plain = server.get("/")
        for _ in range(2):
            with attached(tmp_path, server.process.pid, "--record=calls") as profile:
                assert [server.get("/") for _ in range(3)] == [plain] * 3
            assert (profile.of("lua.tag"), profile.of("slow_hash")) == (3, 3)
        assert server.get("/") == plain
