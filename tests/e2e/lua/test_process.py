import resource
import signal

import pytest
from harness import BUILD, execute, record
from lua_runtimes import DEFAULT, STOCK, by_function, on, with_prelude

WORK = "local function work() end work() io.write('out') io.flush() "


@pytest.mark.parametrize(
    "ending, status",
    [
        ("", 0),
        ("error('boom')", 1),
        ("os.exit(3)", 3),
        ("coroutine.wrap(function() os.exit(4, true) end)()", 4),
        ("require('testlib').raise(2) while true do end", 1),
    ],
    ids=["return", "error", "exit", "exit-and-close", "ctrl-c"],
)
def test_output_and_status_are_those_of_the_unprofiled_run(lua, ending, status):
    plain = lua.run(WORK + ending, status=status)
    profile = lua.record(WORK + ending, "calls,samples,live,gc", status=status)
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert profile.of("work") == 1
    assert profile.value("select ended_cleanly from processes") == 1


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("features", [DEFAULT, "calls,live"])
@pytest.mark.parametrize(
    "ending, status",
    [
        ("t.raise(15)", -15),
        ("t._exit(5)", 5),
        ("t.exec('exit 6')", 6),
        ("if t.fork() ~= 0 then t.wait() t._exit(7) end t._exit(0)", 7),
    ],
    ids=["sigterm", "_exit", "exec", "daemon"],
)
def test_an_ordinary_ending_loses_nothing(any_lua, features, ending, status):
    source = with_prelude(f"local function last_work() burn(0.03) end last_work() {ending}")
    profile = any_lua.record(source, features, "--flush", "60", status=None)
    assert profile.run.returncode in (status, 128 - status)
    assert profile.of("last_work", "total_cpu_ns") > 0
    assert profile.of("last_work") == (1 if features else None)


@on("5.1", "5.4")
@pytest.mark.parametrize("ending", ["t.raise(9)", "t.raise(11)"])
def test_a_process_that_is_killed_or_crashes_leaves_what_it_flushed(lua, ending):
    profile = lua.record(
        with_prelude(f"""
            local function early_work() end
            early_work()
            local function flushed()
              return io.open("profile.vms"):read("*a"):find("early" .. "_work", 1, true)
            end
            repeat t.sleep(0.02) until flushed()
            t.sleep(0.1)
            {ending}
        """),
        *("calls", "--flush", "0.05"),
        status=None,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )
    assert profile.of("early_work") == 1
    assert profile.value("select ended_cleanly from processes") == 0


@pytest.mark.parametrize("features", ["calls", "samples"])
def test_both_sides_of_a_fork_are_recorded_once(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            local function before() burn(0.08) end
            local function child() burn(0.08) end
            local function parent() burn(0.08) end
            before()
            if t.fork() == 0 then child() os.exit(0) end
            parent()
            assert(t.wait() == 0)
        """),
        features,
    )
    rows = profile.rows(
        "select function, p.parent is not null from nodes n "
        "join functions f on f.id = function_id join threads t on t.id = n.thread "
        "join processes p on p.id = t.process "
        "where function in ('before', 'child', 'parent') and n.total_cpu_ns > 0"
    )
    assert sorted(rows) == [("before", 0), ("child", 1), ("parent", 0)]


def test_no_timer_or_blocked_signal_survives_exec(any_lua):
    source = with_prelude("""
        burn(0.01)
        t.exec("cat /proc/$$/timers; exec grep -E 'Sig(Blk|Ign)' /proc/$$/status")
    """)
    assert any_lua.record(source, "samples").run.stdout == any_lua.run(source).stdout


def test_child_interpreters_are_followed(any_lua):
    profile = any_lua.record("""
        local function work() end
        work()
        if not arg[1] then os.execute(arg[-1] .. " main.lua child") end
    """)
    assert (profile.value("select count(*) from processes"), profile.of("work")) == (2, 2)


@pytest.mark.statistical(only_bounds=True)
def test_the_profile_survives_a_new_directory_and_closed_descriptors(any_lua):
    (any_lua.folder / "elsewhere").mkdir()
    profile = any_lua.record(
        with_prelude("""
            local function late() burn(0.06) end
            t.chdir("elsewhere")
            t.close_descriptors()
            local own = io.open("own.txt", "w")
            pcall(late)
            own:close()
        """),
        *("samples", "--flush", "0.02"),
    )
    assert profile.of("late", "total_ns") > 0
    assert [(f.name, f.stat().st_size) for f in (any_lua.folder / "elsewhere").iterdir()] == [
        ("own.txt", 0)
    ]


@on("5.4")
def test_a_full_disk_is_reported_and_the_program_finishes(lua):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    run = lua.record(
        "local function dive(n) if n > 0 then dive(n - 1) end end dive(5000) print('done')",
        preexec_fn=limit_file_size,
    ).run
    assert run.stdout == "done\n"
    assert "profile.vms" in run.stderr


@pytest.mark.parametrize("features", ["calls", "samples"])
def test_no_wait_is_cut_short(any_lua, features):
    profile = any_lua.record(
        with_prelude("""
            for _ = 1, 30 do
              burn(0.001) assert(t.sleep(0.002))
              burn(0.001) assert(t.select(0.002))
            end
            print(io.popen("sleep 0.02; echo read"):read("*l"))
        """),
        features,
    )
    assert profile.run.stdout == "read\n"


def test_the_program_sees_its_own_arguments_and_no_new_names(any_lua):
    source = """
        local names = {}
        for name in pairs(_G) do names[#names + 1] = name end
        for name in pairs(package.loaded) do names[#names + 1] = name end
        table.sort(names)
        local traceback = debug.traceback():gsub("0x%x+", "an address")
        print(arg[0], #arg, table.concat(names, " "), debug.gethook(), traceback, ...)
    """
    arguments = ["a b", "--quiet"]
    assert (
        any_lua.record(source, arguments=arguments).run.stdout
        == any_lua.run(source, arguments).stdout
    )


@pytest.mark.parametrize(
    "env",
    [
        {"LUA_INIT": "setting = 'text'"},
        {"LUA_INIT": "@init.lua"},
        {"LUA_INIT": "setting = 'plain'", "LUA_INIT_5_4": "setting = 'versioned'"},
    ],
    ids=["text", "file", "versioned"],
)
def test_the_users_own_lua_init_still_runs(any_lua, env):
    (any_lua.folder / "init.lua").write_text("setting = 'file'")
    plain = any_lua.run("print(assert(setting))", env=env)
    assert any_lua.record("print(setting)", env=env).run.stdout == plain.stdout


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("features", ["calls", "samples"])
def test_the_programs_own_hooks_see_the_same_events(lua, features):
    source = with_prelude("""
        local seen = {}
        local function hook(event) seen[event] = (seen[event] or 0) + 1 end
        local function leaf() end
        local function work() for _ = 1, 100 do leaf() end return leaf() end
        local co = coroutine.create(work)
        debug.sethook(co, hook, "l")
        debug.sethook(hook, "crl")
        work()
        coroutine.resume(co)
        local current, mask = debug.gethook()
        debug.sethook(function() end, "r")
        local function hooked() burn(0.08) end
        hooked()
        debug.sethook(function() error("too long") end, "", 10000)
        local stopped = not pcall(function() while true do end end)
        debug.sethook()
        work()
        print(current == hook, mask, stopped, seen.call, seen["return"], seen.line)
    """)
    profile = lua.record(source, features)
    assert profile.run.stdout == lua.run(source).stdout
    assert profile.of("hooked", "total_cpu_ns") > 0
    assert profile.of("leaf") == (303 if features == "calls" else None)


def test_a_hook_set_from_c_is_reported_and_recording_goes_on_after_it(lua):
    profile = lua.record(
        with_prelude("""
            local function after() end
            t.set_c_hook(true) burn(0.15) t.set_c_hook(false)
            t.sleep(0.1)
            after()
        """)
    )
    assert "lua_sethook" in profile.value("select group_concat(text) from notes")
    assert profile.of("after") == 1


@on(*STOCK, "5.2")
def test_the_structs_of_each_stock_lua_are_recognised(lua):
    profile = lua.record("", "calls,alloc")
    assert profile.value("select value from meta where key = 'lua.route'") == "structs"
    assert profile.rows("select text from notes") == []


def test_a_feature_that_lua_lacks_is_refused_with_those_that_it_has(lua):
    run = lua.record("print('ran')", "jit", status=2).run
    assert run.stdout == ""
    assert "jit" in run.stderr and "samples" in run.stderr


def test_the_embedding_example_records_only_under_the_command(tmp_path):
    example = BUILD / "examples/embed-lua/embed-lua"
    execute(example, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []
    calls = by_function(record(tmp_path, [example], "--record", "calls"))
    assert [calls[name] for name in ("update", "physics", "gravity")] == [1000, 1000, 200_000]
