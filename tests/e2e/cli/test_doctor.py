import re
import shutil

import pytest
from harness import BUILD, LUAJITS, LUAS, PYTHONS, RUBIES, VMSCOPE, execute, vmscope


def test_doctor_lists_each_runtime_on_the_path_once(tmp_path):
    runtimes = {
        "lua5.4": LUAS["5.4"],
        "luajit": LUAJITS["debian"],
        "python3": PYTHONS["3.11"],
        "ruby": RUBIES["3.1"],
    }
    for name, path in (runtimes | {"lua": LUAS["5.4"], "luac": LUAS["5.1"]}).items():
        (tmp_path / name).symlink_to(path)
    text = vmscope("doctor", env={"PATH": str(tmp_path)}).stdout
    assert re.findall(r"^\S+/(\S+): .*\d\n  can record: calls", text, re.MULTILINE) == [*runtimes]


def test_doctor_says_when_there_is_no_runtime(tmp_path):
    assert "no Lua" in vmscope("doctor", env={"PATH": str(tmp_path)}).stdout


@pytest.mark.parametrize("command", ["doctor", "build-adapter"])
@pytest.mark.parametrize("name, words", [("ruby0", "not found"), ("sh", "not named like")])
def test_what_is_not_a_runtime_is_refused(command, name, words):
    assert words in vmscope(command, name, status=1).stderr


@pytest.fixture
def without_adapters(tmp_path):
    shutil.copy(VMSCOPE, tmp_path)
    without_modules = shutil.ignore_patterns("*vmscope.so", "vmscope_native.so")
    shutil.copytree(BUILD / "lib/vmscope", tmp_path / "lib/vmscope", ignore=without_modules)
    home = {"XDG_DATA_HOME": str(tmp_path)}
    return lambda *words: execute(tmp_path / "vmscope", *words, env=home, status=1)


def test_doctor_gives_the_command_that_builds_a_missing_adapter(without_adapters):
    runtimes = [LUAS["5.4"], LUAJITS["debian"], RUBIES["3.1"], PYTHONS["3.11"]]
    text = without_adapters("doctor", *runtimes).stdout
    assert re.findall("build one with: vmscope build-adapter (.*)", text) == runtimes


@pytest.mark.parametrize(
    "name, disguise, words",
    [
        ("python3", "sys.version_info = (3, 99)", "Python 3.99 is too new"),
        ("python3", "sys.version_info = (3, 9)", "Python 3.9 is too old"),
        ("python3", "sys.abiflags = 'd'", "does not support a debug build of Python"),
        ("python3", "sysconfig.get_path = str", "include/Python.h is missing"),
        ("lua", "_VERSION = 'Lua 5.6'", "Lua 5.6 is too new"),
    ],
)
def test_no_build_is_advised_or_tried_that_cannot_work(
    tmp_path, without_adapters, name, disguise, words
):
    if name == "lua":
        command = f'{LUAS["5.4"]} -e "{disguise}" "$@"'
    else:
        prelude = f"import sys, sysconfig; sysconfig.get_paths(); {disguise}"
        command = f'{PYTHONS["3.11"]} -c "{prelude}\n$2"'
    (tmp_path / name).write_text(f"#!/bin/sh\nexec {command}")
    (tmp_path / name).chmod(0o755)
    text = " ".join(without_adapters("doctor", tmp_path / name).stdout.split())
    assert words in text and "build-adapter" not in text
    assert words in " ".join(without_adapters("build-adapter", tmp_path / name).stderr.split())


def test_doctor_does_not_blame_the_adapter_for_a_broken_runtime(tmp_path):
    (tmp_path / "ruby").write_text("#!/bin/sh\necho 'no version chosen' >&2; exit 1")
    (tmp_path / "ruby").chmod(0o755)
    text = vmscope("doctor", tmp_path / "ruby", status=1).stdout
    assert text.endswith("ruby: does not run\n  no version chosen\n")


@pytest.mark.parametrize("runtime", [LUAS["5.4"], RUBIES["3.1"]])
def test_a_runtime_still_runs_when_no_adapter_is_installed(tmp_path, runtime):
    shutil.copy(VMSCOPE, tmp_path)
    command = [tmp_path / "vmscope", "run", "--", runtime, "-e", "print(7)"]
    result = execute(*command, cwd=tmp_path, env={"XDG_DATA_HOME": str(tmp_path)})
    assert result.stdout.strip() == "7"
    assert "vmscope doctor" in result.stderr
