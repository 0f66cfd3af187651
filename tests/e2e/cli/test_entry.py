"""`vmscope run` gets into a runtime whatever starts it, and leaves other programs alone."""

import os
import platform

import pytest
from cli.entry import AS_ROOT, COUNT, LUA_HOST, WORK, compile_c, install, public_folder
from cli.every_runtime import calls_of
from harness import LUAJITS, LUAS, PYTHONS, RUBIES, VMSCOPE, Profile, execute, record

VARIABLES = "LUA_INIT LUA_INIT_5_4 RUBYOPT RUBYLIB PYTHONPATH"
SHOW_VARIABLES = {
    "lua": f"\nfor name in ('{VARIABLES}'):gmatch('%S+') do print((os.getenv(name))) end",
    "ruby": f"\np %w[{VARIABLES}].map {{ ENV[_1] }}, defined?(OWN), defined?(Gem), ARGV",
    "python": "\nimport os, sys\nprint(sys.path, sys.flags, len(sys.meta_path), "
    f"[os.environ.get(name) for name in '{VARIABLES}'.split()])",
}
SHOW_VARIABLES["luajit"] = SHOW_VARIABLES["lua"]
JEMALLOC = f"/usr/lib/{platform.machine()}-linux-gnu/libjemalloc.so.2"


def assert_recorded_and_unchanged(folder, command, env=None):
    plain = execute(*command, cwd=folder, env=env)
    profile = record(folder, command, *COUNT, env=env)
    assert "done" in plain.stdout
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert calls_of(profile, "work") == 25


@pytest.mark.parametrize(
    "language, settings",
    [
        ("lua", ["LUA_INIT=print('init')"]),
        ("lua", ["LUA_INIT=print('plain')", "LUA_INIT_5_4=print('versioned')"]),
        ("luajit", ["LUA_INIT=print('init')"]),
        ("ruby", ["RUBYLIB=."]),
        ("ruby", ["RUBYLIB=.", "RUBYOPT=--disable-gems -rown"]),
        ("python", ["PYTHONPATH=."]),
        ("python", []),
    ],
)
def test_a_wrapper_may_set_the_runtimes_own_variables(tmp_path, language, settings):
    (tmp_path / "own.rb").write_text("OWN = 1")
    (tmp_path / "sitecustomize.py").write_text("print('customised')")
    *words, source = WORK[language]
    command = ["env", *settings, *words, source + SHOW_VARIABLES[language]]
    assert_recorded_and_unchanged(tmp_path, command)


@pytest.mark.parametrize(
    "language, executable, options",
    [
        ("python", PYTHONS["3.11"], "-E"),
        ("python", PYTHONS["3.11"], "-S"),
        ("python", PYTHONS["3.13"], "-I"),
        ("python", PYTHONS["3.14"], "-ISW ignore"),
        ("ruby", RUBIES["3.1"], "--disable=gems,rubyopt"),
        ("ruby", RUBIES["4.0"], "--disable all"),
    ],
)
def test_a_runtime_that_ignores_its_variables_is_recorded(tmp_path, language, executable, options):
    _, evaluate, source = WORK[language]
    command = [executable, *options.split(), evaluate, source + SHOW_VARIABLES[language], "word"]
    ignored = {"PYTHONPATH": "ignored", "RUBYOPT": "-rabsent"}
    assert_recorded_and_unchanged(tmp_path, command, env=ignored)


def test_a_python_that_its_host_loads_late_is_recorded(tmp_path):
    source = """
        #include <dlfcn.h>
        int main(int count, char **words) {
            void *python = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);
            ((void (*)(void))dlsym(python, "Py_Initialize"))();
            ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(words[1]);
            return ((int (*)(void))dlsym(python, "Py_FinalizeEx"))();
        }
    """
    host = compile_c(tmp_path / "host", source)
    assert_recorded_and_unchanged(tmp_path, [host, WORK["python"][-1]])


SHOW_ALLOCATOR = "; print(io.open('/proc/self/maps'):read('a'):find('jemalloc') ~= nil)"


@pytest.mark.parametrize(
    "wrapper",
    [
        [],
        ["env", f"LD_PRELOAD={JEMALLOC}"],
        ["sh", "-c", f'LD_PRELOAD={JEMALLOC} "$@"', "-"],
        ["env", "-u", "LD_PRELOAD", "bash", "-c", f'export LD_PRELOAD={JEMALLOC}; "$@"; :', "-"],
    ],
    ids=["before", "env", "sh", "bash"],
)
def test_the_users_own_preloaded_library_stays(tmp_path, wrapper):
    *words, source = WORK["lua"]
    env = {} if wrapper else {"LD_PRELOAD": JEMALLOC}
    profile = record(tmp_path, [*wrapper, *words, source + SHOW_ALLOCATOR], *COUNT, env=env)
    assert (profile.run.stdout, profile.run.stderr) == ("done\ntrue\n", "")
    assert calls_of(profile, "work") == 25


def test_each_way_to_start_a_program_passes_the_loader_on(tmp_path):
    source = """
        #define _GNU_SOURCE
        #include <spawn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #define TRY(call) if (!fork()) { call; wait(NULL); _exit(0); } wait(NULL)
        int main(int count, char **words) {
            char *lua = words[1], *own[] = {lua, "app.lua", "a", NULL};
            setenv("LD_PRELOAD", "", 1);
            TRY(execl(lua, lua, "app.lua", "a", NULL));
            TRY(execlp("lua5.4", lua, "app.lua", "a", NULL));
            TRY(execle(lua, lua, "app.lua", "a", NULL, environ));
            TRY(execv(lua, own));
            TRY(execve(lua, own, environ));
            TRY(execvp("lua5.4", own));
            TRY(execvpe("lua5.4", own, environ));
            TRY(posix_spawn(NULL, lua, NULL, NULL, own, environ));
            TRY(posix_spawnp(NULL, "lua5.4", NULL, NULL, own, environ));
            TRY(system("lua5.4 app.lua a"));
            TRY(pclose(popen("lua5.4 app.lua a", "w")));
        }
    """
    (tmp_path / "app.lua").write_text("function work() end work() io.write(...)")
    profile = record(tmp_path, [compile_c(tmp_path / "host", source), LUAS["5.4"]], *COUNT)
    assert (profile.run.stdout, profile.run.stderr) == ("a" * 11, "")
    assert calls_of(profile, "work") == 11


PLAIN = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) {
        puts(getenv("LUA_INIT") || getenv("RUBYOPT") || getenv("RUBYLIB") ? "changed" : "plain");
        return getenv("PYTHONPATH") || getenv("__PYVENV_LAUNCHER__") || getenv("LUA_PATH");
    }
"""


def test_programs_of_other_kinds_run_as_before(tmp_path):
    own_options = PLAIN + 'const char *__asan_default_options(void) { return "detect_leaks=0"; }'
    steps = [
        compile_c(tmp_path / "dynamic", PLAIN, "-Wl,--no-as-needed", "-lm"),
        compile_c(tmp_path / "static", PLAIN, "-static"),
        compile_c(tmp_path / "musl", PLAIN, compiler="musl-gcc"),
        f"setarch -R {compile_c(tmp_path / 'asan', own_options, '-fsanitize=address')}",
        "ASAN_OPTIONS=detect_leaks=0 setarch -R "
        f"{compile_c(tmp_path / 'asan2', PLAIN, '-fsanitize=address')}",
        *(["/lib32/libc.so.6"] if platform.machine() == "x86_64" else []),
        '"$@"',
    ]
    script = " && ".join(["unset PYTHONPATH LUA_PATH", *map(str, steps)])
    assert_recorded_and_unchanged(tmp_path, ["sh", "-c", script, "-", *WORK["lua"]])


def test_a_host_of_lua_that_was_built_with_address_sanitizer_is_recorded(tmp_path):
    source = LUA_HOST.replace("print('done')", WORK["lua"][-1])
    flags = ["-DOPEN=luaL_openlibs(L)", "-fsanitize=address", "-I/usr/include/lua5.4", "-llua5.4"]
    command = ["setarch", "-R", compile_c(tmp_path / "host", source, *flags)]
    assert_recorded_and_unchanged(tmp_path, command, env={"ASAN_OPTIONS": "detect_leaks=0"})


def test_only_a_program_that_could_lead_to_a_runtime_is_entered(tmp_path):
    script = 'cat /proc/self/maps > cat; sh -c "cat /proc/\\$\\$/maps; :" > sh'
    record(tmp_path, ["sh", "-c", script])
    entered = ["vmscope-loader" in (tmp_path / name).read_text() for name in ("cat", "sh")]
    assert entered == [False, True]


def test_a_musl_program_that_is_started_behind_the_loaders_back_runs(tmp_path):
    source = """
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int count, char **words, char **variables) {
            return syscall(SYS_execve, words[1], words + 1, variables);
        }
    """
    musl = compile_c(tmp_path / "musl", PLAIN, compiler="musl-gcc")
    script = f'unset PYTHONPATH LUA_PATH; {compile_c(tmp_path / "raw", source)} {musl} && "$@"'
    assert_recorded_and_unchanged(tmp_path, ["sh", "-c", script, "-", *WORK["lua"]])


@pytest.mark.parametrize("home", ["data", "my data"])
def test_an_installation_may_have_any_name(tmp_path, home):
    command = install(tmp_path / "a b:$LIB", "lua/5.4", "ruby/3.1", "python/3.11")
    env = {"XDG_DATA_HOME": str(tmp_path / home), "TMPDIR": str(tmp_path)}
    script = 'LD_PRELOAD= "$1" "$2" "$3"; "$4" "$5" "$6"; "$7" "$8" "$9"'
    words = ["sh", "-c", script, "-", *WORK["lua"], *WORK["ruby"], *WORK["python"]]
    result = execute(command, "run", *COUNT, "--", *words, cwd=tmp_path, env=env)
    assert (result.stdout, result.stderr) == ("done\n" * 3, "")
    assert calls_of(Profile(tmp_path / "vmscope.vms"), "work") == 75


LUA_WORKER = """
    local posix = require "posix"
    function work() end
    local child = posix.fork()
    if child == 0 then
        for name in pairs(posix.getenv()) do posix.setenv(name, nil) end
        assert(posix.setpid("u", 65534))
        for i = 1, 25 do work() end
        os.exit(0)
    end
    posix.wait(child)
"""
RUBY_WORKER = """
    def work; end
    Process.wait(fork { ENV.clear; Process::Sys.setuid(65534); 25.times { work } })
"""
PYTHON_WORKER = """if 1:
    import os
    def work(): pass
    if os.fork() == 0:
        os.environ.clear(), os.setuid(65534)
        for i in range(25): work()
    else:
        os.wait()
"""


@pytest.mark.parametrize(
    "command",
    [
        [LUAS["5.3"], "-e", LUA_WORKER],
        [LUAJITS["debian"], "-e", LUA_WORKER],
        [RUBIES["3.1"], "-e", RUBY_WORKER],
        [PYTHONS["3.13"], "-c", PYTHON_WORKER],
    ],
    ids=["lua", "luajit", "ruby", "python"],
)
def test_a_worker_that_changes_user_and_clears_its_environment_is_recorded(command):
    with public_folder() as folder:
        result = execute(*AS_ROOT, VMSCOPE, "run", *COUNT, "--", *command, cwd=folder, umask=0o022)
        assert result.stderr == ""
        assert calls_of(Profile(folder / "vmscope.vms"), "work") == 25
        assert os.stat(folder / "vmscope.vms").st_mode & 0o777 == 0o644
