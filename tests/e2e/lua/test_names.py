import pytest
from lua_runtimes import DEFAULT, by_function, on, with_prelude


def test_functions_have_their_authors_names_however_they_are_reached(any_route):
    calls = by_function(
        any_route.record("""
            local M, Class = {}, {}
            local function plain() end
            function M.field() end
            function Class:method() end
            local assigned = function() end
            M["indexed"] = function() end
            local handlers = {
              on_open = function() end,
            }
            function global_one() end
            local function by_tail_call(f) return f() end
            for _, alias in ipairs{plain, M.field, Class.method, assigned, M.indexed,
                                   handlers.on_open, global_one} do
              pcall(alias)
              by_tail_call(alias)
              alias()
            end
        """)
    )
    names = [
        "plain",
        "M.field",
        "Class:method",
        "assigned",
        'M["indexed"]',
        "on_open",
        "global_one",
    ]
    assert [calls.get(name) for name in names] == [3] * len(names)


@on("5.1", "5.3", "5.4", "5.5", "5.4-public")
def test_c_functions_have_their_library_names(lua):
    calls = by_function(
        lua.record("""
            shorter = string.format
            pcall(shorter, "%d", 1)
            for _ in ("a b"):gmatch("%a") do end
            for _ in ipairs{1, 2} do end
            io.stdout:write("")
            local alias = require("testlib").cpu
            alias()
        """)
    )
    expected = {
        "string.format": 1,
        "string.gmatch": 1,
        "string.gmatch iterator": 3,
        "ipairs iterator": 3,
        "file:write": 1,
        "testlib.cpu": 1,
    }
    assert {name: calls.get(name) for name in expected} == expected


def test_closures_are_one_function_and_namesakes_are_two(any_route):
    profile = any_route.record("""
        for i = 1, 10000 do
          local function twin() return i end
          twin()
        end
        local function twin() end
        twin()
    """)
    rows = profile.rows("select line, calls from functions where function = 'twin' order by 1")
    assert rows == [(2, 10000), (5, 1)]


def test_functions_on_one_line_are_told_apart(lua):
    calls = by_function(
        lua.record(
            "local function a() end local function b() end local t = {function() end, "
            "function() end} pcall(b) pcall(b) pcall(a) t[1]() t[2]() t[2]() t[2]()"
        )
    )
    assert [calls[name] for name in ("a", "b", "(anonymous 3)", "(anonymous 4)")] == [1, 2, 1, 3]


def test_new_code_at_a_freed_address_is_a_new_function(any_route):
    profile = any_route.record("""
        for i = 1, 100 do
          (loadstring or load)(("local function f%03d() end f%03d()"):format(i, i))()
          collectgarbage()
        end
    """)
    rows = profile.rows("select function, calls from functions where function glob 'f[0-9]*'")
    assert sorted(rows) == [(f"f{n:03}", 1) for n in range(1, 101)]


def test_source_that_is_loaded_again_is_the_same_function(any_lua):
    profile = any_lua.record("""
        local function write(text) local f = io.open("plugin.lua", "w") f:write(text) f:close() end
        write("local function old() end old()")
        for _ = 1, 5 do dofile("plugin.lua") end
        write("local function edited() end edited()")
        dofile("plugin.lua")
    """)
    rows = profile.rows("select function, calls from functions where file = 'plugin.lua'")
    assert sorted(rows) == [("(main chunk)", 6), ("edited", 1), ("old", 5)]


def test_functions_without_source_are_named_from_the_running_state(any_lua):
    calls = by_function(
        any_lua.record("""
            local text = "return function() end,\\nfunction() end,\\nfunction() end"
            local exported, called, held = (loadstring or load)(text, "=generated")()
            package.loaded.plugin = {exported = exported}
            pcall(exported)
            called()
            pcall(held)
        """)
    )
    assert [calls.get(name) for name in ("plugin.exported", "called", "held")] == [1, 1, 1]


@on("5.3", "5.4", "5.5")
def test_stripped_code_is_recorded(lua):
    profile = lua.record("""
        local stripped = load(string.dump(function(x) return {x} end, true))
        for i = 1, 10 do stripped(i) end
    """, "calls,samples,alloc,types")  # fmt: skip
    assert profile.of("stripped") == 10


def test_a_program_on_standard_input_keeps_its_input(any_lua):
    profile = any_lua.record(
        'dofile("/dev/stdin")', input="local function piped() print(1) end\npiped()\n"
    )
    assert (profile.run.stdout, profile.of("piped")) == ("1\n", 1)


@on("5.4")
@pytest.mark.parametrize("start, newline", [("", "\r\n"), ("\ufeff", "\n"), ("#!/bin/lua", "\n")])
def test_line_endings_and_odd_paths_do_not_change_names(lua, start, newline):
    text = newline.join([start, "local function named()", "end", "pcall(named)"])
    (lua.folder / "é a.lua").write_bytes(text.encode())
    rows = lua.record('dofile("é a.lua")').rows(
        "select file, line from functions where function = 'named'"
    )
    assert rows == [("é a.lua", 2)]


def test_hostile_names_stay_text(any_lua):
    profile = any_lua.record(r"""
        local name = "\255'\"\t\n;\27[31m</script>"
        ;(loadstring or load)("local x = 1", "=" .. name)()
        require("vmscope").region(name, function() end)
    """)
    assert profile.value("select count(*) from functions where file like '%</script>'") == 1
    assert profile.value("select count(*) from functions where function like '%</script>'") == 1
    report = profile.report("--view", "flat")
    assert "</script>" in report and "\x1b" not in report


@pytest.mark.statistical(only_bounds=True)
def test_samples_name_functions_on_one_line_and_those_without_source(lua):
    (lua.folder / "pair.lua").write_text(
        "local M = {} function M.a(f) f(0.03) end function M.b(f) f(0.03) end return M"
    )
    profile = lua.record(
        with_prelude("""
            local pair = dofile("pair.lua")
            pair.a(burn) pair.b(burn)
            local text = "return function(f) f(0.03) end"
            package.loaded.plugin = {exported = (loadstring or load)(text, "=generated")()}
            package.loaded.plugin.exported(burn)
        """),
        DEFAULT,
    )
    assert {"M.a", "M.b", "plugin.exported"} <= set(by_function(profile, "total_ns"))


def test_samples_of_code_that_is_freed_at_once_keep_its_name(lua):
    profile = lua.record(
        """
        local text = "local function f%d() for _ = 1, 50000 do end end f%d()"
        for i = 1, 600 do
          (loadstring or load)(text:format(i, i))()
          collectgarbage()
        end
        """,
        DEFAULT,
    )
    rows = profile.rows("select function, file from functions where file like '[string%'")
    named = [(function, file) for function, file in rows if function != "(main chunk)"]
    assert named and all(f"function {function}()" in file for function, file in named)
