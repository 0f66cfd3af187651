"""A process that cannot be recorded still runs, and the summary names it and the reason."""

import os
import re
from pathlib import Path

import pytest
from cli.entry import AS_NOBODY, AS_ROOT, COUNT, LUA_HOST, WORK, compile_c, install, public_folder
from cli.every_runtime import calls_of
from harness import LUAS, PYTHONS, Profile, execute, record, vmscope

AND_THEN_LUA = ["sh", "-c", f'"$@" 2>&1; {LUAS["5.4"]} -e ""', "-"]
LUA_FLAGS = ["-I/usr/include/lua5.4", "-s", "-l:liblua5.4.a", "-lm"]


def errors_of(profile):
    return [text for (text,) in profile.rows("select text from notes where is_error")]


@pytest.mark.parametrize("language", WORK)
def test_a_runtime_without_an_adapter_is_named_with_the_command_that_builds_one(tmp_path, language):
    command = install(tmp_path / "copy")
    env = {"XDG_DATA_HOME": str(tmp_path)}
    result = execute(command, "run", "--", *WORK[language], cwd=tmp_path, env=env)
    assert result.stdout == "done\n"
    missed, nothing = result.stderr.splitlines()
    assert re.match(rf"vmscope: '{language}.*' was not recorded: there is no adapter for", missed)
    assert missed.endswith(f"vmscope build-adapter {os.path.realpath(WORK[language][0])}")
    assert "nothing was recorded" in nothing


def test_an_adapter_that_does_not_load_is_named(tmp_path):
    (tmp_path / "python/3.11").mkdir(parents=True)
    (tmp_path / "python/3.11/_vmscope.so").write_text("damaged")
    env = {"VMSCOPE_ADAPTERS": str(tmp_path)}
    profile = record(tmp_path, [*AND_THEN_LUA, *WORK["python"]], env=env)
    assert profile.run.stdout == "done\n"
    [error] = errors_of(profile)
    assert "the adapter for Python 3.11 does not load" in error


@pytest.mark.parametrize(
    "symbols, variable, words",
    [
        ('const char *Py_GetVersion(void) { return "3.9.2"; }', "PYTHONPATH", "3.9 is too old"),
        ("const int ruby_api_version[] = {2, 7, 0};", "RUBYOPT", "Ruby 2.7 is too old. Use 3.1"),
        (
            "void Py_GetVersion(void) {} const long Py_Version = 0x036300f0;",
            "__PYVENV_LAUNCHER__",
            "Python 3.99 is newer",
        ),
    ],
)
def test_an_unsupported_version_is_named(tmp_path, symbols, variable, words):
    source = f'#include <stdlib.h>\n{symbols} int main() {{ return !!getenv("{variable}"); }}'
    mock = compile_c(tmp_path / "mock", source, "-rdynamic")
    assert words in record(tmp_path, ["env", "-u", variable, mock]).run.stderr


def test_the_profile_keeps_the_names_and_hides_their_secrets(tmp_path):
    command = install(tmp_path / "copy", "lua/5.4")
    (tmp_path / "app.lua").touch()
    script = 'for i in $(seq 40); do lua5.3 app.lua --password=hunter$0 "$1"; done; lua5.4 app.lua'
    words = [command, "run", "--", "sh", "-c", script, "2", "\x1b[31m"]
    summary = execute(*words, cwd=tmp_path, env={"XDG_DATA_HOME": str(tmp_path)}).stderr
    vmscope("merge", "vmscope.vms", "-o", "merged.vms", cwd=tmp_path)
    for text in (summary, Profile(tmp_path / "merged.vms").report()):
        assert "40 processes were not recorded (such as 'lua5.3 app.lua --password=***" in text
        assert "hunter2" not in text
        assert "\x1b" not in text


@pytest.mark.parametrize(
    "name, opening, flags, wrapper, words",
    [
        ("host", "luaL_openlibs(L)", [], AND_THEN_LUA, "exports no functions. Link it with"),
        ("host", "luaopen_base(L)", [], [], "exports no functions. Link it with"),
        ("host", "luaL_openlibs(L)", ["-static"], [], "it is linked statically"),
        ("lua", "luaL_openlibs(L)", ["-static"], AND_THEN_LUA, "it is linked statically"),
    ],
)
def test_a_lua_that_is_static_and_stripped_is_named(tmp_path, name, opening, flags, wrapper, words):
    host = compile_c(tmp_path / name, LUA_HOST, f"-DOPEN={opening}", *LUA_FLAGS, *flags)
    run = record(tmp_path, [*wrapper, host]).run
    assert run.stdout == "done\n"
    assert re.search(f"'{name}' was not recorded: .*{words}", run.stderr)


def test_a_runtime_that_uses_musl_is_named(tmp_path):
    mock = compile_c(tmp_path / "ruby", "int main() { return 0; }", compiler="musl-gcc")
    assert "'ruby' was not recorded: it uses musl" in record(tmp_path, ["env", mock]).run.stderr
    advice = vmscope("doctor", mock, status=1).stdout
    assert "it uses musl" in advice
    assert "build-adapter" not in advice


@pytest.mark.parametrize("version, is_entered", [(b"2.17", False), (b"2.99", True)])
def test_a_program_with_an_older_glibc_of_its_own_goes_without(tmp_path, version, is_entered):
    [usual] = re.findall(r"(/\S+/ld-linux\S+)", execute("ldd", "/bin/sh").stdout)
    linker = tmp_path / "ld.so"
    linker.write_bytes(re.sub(rb"(?<=release version )2\.\d\d", version, Path(usual).read_bytes()))
    linker.chmod(0o755)
    source = '#include <stdlib.h>\nint main() { return !!getenv("LD_PRELOAD"); }'
    mock = compile_c(tmp_path / "ruby", source, f"-Wl,--dynamic-linker={linker}")
    run = record(tmp_path, [mock], status=int(is_entered)).run
    assert ("has a glibc of its own" in run.stderr) != is_entered


def test_a_runtime_whose_environment_was_cleared_is_named(tmp_path):
    script = tmp_path / "tool"
    script.write_text(f"#!{PYTHONS['3.11']} -u\nprint('done')")
    script.chmod(0o755)
    steps = "env -i env; env -i ./tool; env -i lua5.4 -e ''"
    profile = record(tmp_path, [*AND_THEN_LUA, "sh", "-c", steps])
    assert profile.run.stdout == "done\n"
    [error] = errors_of(profile)
    assert "not recorded ('tool', 'lua5.4'). For each, its environment was cleared" in error


@pytest.mark.parametrize(
    "mode, words", [(0o700, "may not read vmscope's files"), (0o755, "may not write the profile")]
)
def test_a_program_that_starts_as_another_user_is_named(mode, words):
    with public_folder() as folder:
        command = install(folder / "home", "lua/5.4")
        (folder / "home").chmod(mode)
        run = [*AS_ROOT, command, "run", "--", *AND_THEN_LUA, *AS_NOBODY, *WORK["lua"]]
        result = execute(*run, cwd=folder, umask=0o022)
        assert result.stdout == "done\n"
        assert re.search(f"'lua5.4.*' was not recorded: .*{words}", result.stderr)
        assert (folder / "vmscope.vms").stat().st_mode & 0o777 == 0o644


def test_another_user_is_recorded_in_a_file_that_is_open_to_them():
    with public_folder() as folder:
        command = install(folder / "home", "lua/5.4")
        profile = Profile(folder / "vmscope.vms")
        profile.path.touch()
        profile.path.chmod(0o666)
        execute(*AS_ROOT, command, "run", *COUNT, "--", *AS_NOBODY, *WORK["lua"], cwd=folder)
        assert calls_of(profile, "work") == 25


def test_a_report_needs_the_runs_password(tmp_path):
    source = """if 1:
        import os, socket
        name, password = os.environ["VMSCOPE_MISSED"].split(":")
        sender = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        for text in ["", password, password + "\\0a\\0", "wrong\\0b\\0c", password + "\\0d\\0e"]:
            sender.sendto(text.encode(), "\\0" + name)
    """
    assert errors_of(record(tmp_path, [PYTHONS["3.11"], "-c", source])) == [
        "'e' was not recorded: d"
    ]


def test_a_process_that_cannot_reach_the_command_prints_its_report(tmp_path):
    command = install(tmp_path / "copy")
    words = ["sh", "-c", 'VMSCOPE_MISSED= "$@" 2>&1', "-", *WORK["lua"]]
    env = {"XDG_DATA_HOME": str(tmp_path)}
    lines = execute(command, "run", "--", *words, cwd=tmp_path, env=env).stdout.splitlines()
    assert lines[0].startswith("vmscope: 'lua5.4' was not recorded: there is no adapter")
    assert lines[1:] == ["done"]
