"""The installed command works from anywhere. tests/packages tests the portable packages."""

import re
import shutil

import pytest
from harness import BUILD, JAVAS, LUAJITS, LUAS, PYTHONS, RAKU, RUBIES, Profile, execute

LUA_WORK = ["-e", "function work() end for i = 1, 25 do work() end"]
WORK = {
    "lua": [LUAS["5.4"], *LUA_WORK],
    "luajit": [LUAJITS["debian"], *LUA_WORK],
    "ruby": [RUBIES["3.1"], "-e", "def work; end; 25.times { work }"],
    "python": [PYTHONS["3.11"], "-c", "def work(): pass\nfor i in range(25): work()"],
    "raku": [RAKU, "-e", "sub work { 1 }; work for ^25"],
}


def calls_counted_by(prefix, folder, command):
    """None if the runtime was not profiled."""
    home = {"XDG_DATA_HOME": str(folder / "user data")}
    execute(prefix / "bin/vmscope", "run", "--record=calls", "--", *command, cwd=folder, env=home)
    profile = Profile(folder / "vmscope.vms")
    if not profile.path.exists():
        return None
    return profile.value("select sum(calls) from functions where function like '%work'")


def test_an_installation_can_be_moved(prefix, tmp_path):
    assert calls_counted_by(prefix, tmp_path, WORK["lua"]) == 25


def test_the_debian_package_of_cpack_works_and_names_its_libraries(tmp_path):
    uncompressed = ["-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"]
    execute("cpack", "-G", "DEB", *uncompressed, "-B", tmp_path, cwd=BUILD)
    [package] = tmp_path.glob("vmscope_*.deb")
    assert "libcurl" in execute("dpkg-deb", "--field", package, "Depends").stdout
    execute("dpkg-deb", "--extract", package, tmp_path / "root")
    assert calls_counted_by(tmp_path / "root/usr", tmp_path, WORK["lua"]) == 25


def test_every_adapter_works_from_a_folder_with_an_awkward_name(tmp_path):
    prefix = tmp_path / "d\u00e9j\u00e0 vu"
    execute("cmake", "--install", BUILD, "--prefix", prefix)
    for name, command in WORK.items():
        (tmp_path / name).mkdir()
        assert calls_counted_by(prefix, tmp_path / name, command) == 25, name
    assert "can record: " in execute(prefix / "bin/vmscope", "doctor", JAVAS["17"]).stdout


@pytest.mark.parametrize("runtime", ["ruby", "python"])
def test_one_command_builds_a_missing_adapter(tmp_path, runtime):
    command, prefix = WORK[runtime], tmp_path / "prefix"
    execute("cmake", "--install", BUILD, "--prefix", prefix)
    shutil.rmtree(prefix / "lib/vmscope" / runtime)
    assert calls_counted_by(prefix, tmp_path, command) is None
    # Optimising would triple this test's time.
    env = {"XDG_DATA_HOME": str(tmp_path / "user data"), "CMAKE_BUILD_TYPE": "None"}
    result = execute(prefix / "bin/vmscope", "build-adapter", command[0], env=env)
    assert "It can record: calls" in result.stdout
    assert calls_counted_by(prefix, tmp_path, command) == 25


def test_the_manual_has_every_command_and_its_options(prefix):
    manual = (prefix / "share/man/man1/vmscope.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^\.SS vmscope (\S+)", manual, re.MULTILINE)
    assert {"run", "report", "html", "export", "diff", "merge", "query", "doctor"} <= set(commands)
    assert ".TP\n.B --rate=HZ\n" in manual


@pytest.mark.parametrize(
    "line, expected",
    [
        ("rep", "report"),
        ("run --rec", "--record"),
        ("run --record calls,al", "calls,alloc"),
        ("report x.vms --view gro", "growth"),
        ("report x.vms --view sta", "states"),
        ("report x.vms --fr", "--from"),
        ("report x.vms --state lock,glo", "lock,global-lock"),
        ("export x.vms --format spe", "speedscope"),
        ("run -- lua --rec", ""),
    ],
)
def test_bash_completes(prefix, line, expected):
    script = """
        source "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _vmscope; echo "${COMPREPLY[@]}"
    """
    completions = prefix / "share/bash-completion/completions/vmscope"
    result = execute("bash", "-c", script, "-", completions, prefix / "bin/vmscope", *line.split())
    assert (result.stdout, result.stderr) == (expected + "\n", "")
