"""Hosts that embed Lua and know nothing of vmscope, under `vmscope run`."""

from functools import reduce

import pytest
from harness import BUILD, LUAJITS, LUAS, execute, record

SOURCE = """
local function slow() local h = 0 for i = 1, STEPS do h = (h * 31 + i) % 1000003 end return h end
function work() return slow() + 1 end
"""


def run_host(folder, way, *options, linking="shared", steps=1, source=SOURCE):
    (folder / "work.lua").write_text(source.replace("STEPS", str(steps)))
    command = [BUILD / f"tests/lua/many_states_{linking}", way, "work.lua"]
    return record(folder, command, "-q", *options)


@pytest.mark.statistical
@pytest.mark.parametrize(
    ("linking", "way"),
    [
        *(("shared", way) for way in ("brief", "moved", "side_by_side", "resumed")),
        *(("exported", way) for way in ("moved", "resumed", "sandboxed")),
    ],
)
def test_a_slow_function_gets_the_time_once(tmp_path, linking, way):
    steps = 400000
    profile = run_host(tmp_path, way, linking=linking, steps=steps)
    answer = reduce(lambda h, i: (h * 31 + i) % 1000003, range(steps + 1)) + 1
    assert int(profile.run.stdout) == 60 * answer
    cpu = dict(profile.rows("select function, self_cpu_ns from functions"))
    cpu.pop("(profiler)", None)
    assert cpu["slow"] > 0.7 * sum(cpu.values())
    threads = profile.value("select count(*) from threads where kind = 'program'")
    assert threads == {"brief": 3, "moved": 4}.get(way, 1)


@pytest.mark.parametrize(
    ("linking", "way", "chunks"),
    [("shared", "brief", 60), ("exported", "moved", 3), ("exported", "sandboxed", 1)],
)
def test_calls_are_exact_over_all_states(tmp_path, linking, way, chunks):
    profile = run_host(tmp_path, way, "--record", "calls,alloc,gc", linking=linking)
    calls = dict(profile.rows("select function, calls from functions"))
    assert (calls["(main chunk)"], calls["work"], calls["slow"]) == (chunks, 60, 60)
    assert profile.rows("select * from losses") == []


@pytest.mark.statistical
def test_a_state_stands_under_the_one_that_calls_it(tmp_path):
    profile = run_host(tmp_path, "nested", steps=400000)
    assert profile.of("outside", "total_cpu_ns") >= profile.of("slow", "total_cpu_ns") > 0


@pytest.mark.parametrize("way", ["beside_one", "one_by_one"])
def test_closed_states_are_one_recording_and_no_leak(tmp_path, way):
    source = "function work() KEPT = ('x'):rep(1000000) return 1 end"
    profile = run_host(tmp_path, way, "--record", "live", "--alloc-rate", "0", source=source)
    assert profile.value("select count(*) from processes") == 1
    assert profile.value("select sum(bytes) from allocations") > 20_000_000
    last = "select sum(bytes) from live where census = (select max(census) from live)"
    assert 1_000_000 <= profile.value(last) < 3_000_000


@pytest.mark.parametrize("command", [LUAS["5.4"], LUAJITS["debian"]])
def test_a_lua_that_ignores_its_variables_is_recorded(tmp_path, command):
    words = [command, "-E", "-e", "local function f() end f() f()"]
    profile = record(tmp_path, words, "--record", "calls", env={"LUA_INIT": "print('init')"})
    assert (profile.run.stdout, profile.of("f")) == ("", 2)


@pytest.mark.parametrize("is_opened_late", [False, True])
def test_each_plugin_reaches_its_own_version_of_lua(tmp_path, is_opened_late):
    (tmp_path / "plugin.c").write_text(
        """#include <lauxlib.h>
        #include <lualib.h>
        void RUN(void) {
            lua_State *L = luaL_newstate();
            luaL_openlibs(L);
            (void)luaL_dostring(L, "local function hello() print(_VERSION) end hello()");
            lua_close(L);
        }"""
    )
    (tmp_path / "main.c").write_text(
        """#include <dlfcn.h>
        #define RUN(name) ((void (*)(void))dlsym(dlopen("./" name ".so", RTLD_NOW), name))()
        int main(void) { RUN("a"); RUN("b"); }"""
    )
    for name, lua in ("a", "lua5.3"), ("b", "lua5.1"):
        options = f"-shared -fPIC -DRUN={name} -I/usr/include/{lua} plugin.c -l{lua} -o {name}.so"
        execute("cc", *options.split(), cwd=tmp_path)
    linked = [] if is_opened_late else ["-Wl,--no-as-needed", "./a.so", "./b.so"]
    execute("cc", "main.c", *linked, cwd=tmp_path)
    profile = record(tmp_path, ["./a.out"], "--record", "calls")
    assert profile.run.stdout == "Lua 5.3\nLua 5.1\n"
    assert profile.of("hello") == 1
    assert "it holds a second Lua" in profile.run.stderr
