"""What needs this machine's tools: installs from git, pytest, and building an adapter."""

import os
import shutil
from pathlib import Path

import pytest
from harness import DEPS, LUAS, PYTHONS, ROOT, RUBIES, execute
from roots import PLANTED_CALLS, PLANTED_QUERY, PROGRAMS

[PIP] = Path("/usr/share/python-wheels").glob("pip-*.whl")


@pytest.fixture
def from_source(cheap_builds):
    """With the compiler of the packages, ccache already has every object.

    Packages that were built beforehand leave nothing to share, so then the system's is used.
    """
    if "VMSCOPE_PACKAGES" in os.environ:
        return cheap_builds
    toolchain = str(ROOT / "packaging/portable.cmake")
    return cheap_builds | {"CMAKE_TOOLCHAIN_FILE": toolchain, "VMSCOPE_DEPS": str(DEPS)}


def pip_install(venv, source, **options):
    """The environment also sees Debian's pytest."""
    execute(PYTHONS["3.11"], "-m", "venv", "--without-pip", "--system-site-packages", venv)
    pip = [venv / "bin/python", PIP / "pip", "--no-cache-dir"]
    return execute(*pip, "install", "--no-index", source, timeout=1200, **options)


def calls_counted(vmscope, *command, **options):
    execute(*vmscope, "run", "--record=calls", "--", *command, **options)
    return int(execute(*vmscope, "query", "vmscope.vms", PLANTED_QUERY, **options).stdout)


def test_pip_installs_from_git(tmp_path, from_source):
    pip_install(tmp_path, f"git+{ROOT.as_uri()}", env=from_source)
    command = [tmp_path / "bin/python", PROGRAMS / "planted.py"]
    assert calls_counted([tmp_path / "bin/vmscope"], *command, cwd=tmp_path) == PLANTED_CALLS
    execute(*command, tmp_path / "own.vms")
    assert (tmp_path / "own.vms").exists()
    assert not (tmp_path / "lib/vmscope/ruby").exists()


def test_bundler_installs_from_git(tmp_path, from_source):
    revision = execute("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    (tmp_path / "Gemfile").write_text(f'gem "vmscope", git: "{ROOT.as_uri()}", ref: "{revision}"')
    options = {"cwd": tmp_path, "env": from_source | {"BUNDLE_PATH": "gems"}}
    execute("bundle", "install", timeout=1200, **options)
    command = [RUBIES["3.1"], PROGRAMS / "planted.rb"]
    assert calls_counted(["bundle", "exec", "vmscope"], *command, **options) == PLANTED_CALLS
    execute("bundle", "exec", *command, "own.vms", **options)
    assert (tmp_path / "own.vms").exists()


def test_an_install_from_source_names_all_that_is_missing(tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "cmake":
            (tools / program.name).symlink_to(program)
    without = {"PATH": str(tools), "PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    refusal = pip_install(tmp_path / "venv", ROOT, env=without, status=1).stderr
    assert "the program cmake (on Debian: cmake)" in refusal
    assert "the library jansson (on Debian: libjansson-dev)" in refusal
    assert "Traceback" not in refusal


@pytest.fixture(scope="module")
def venv(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    [wheel] = packages.glob("*.whl")
    pip_install(folder, wheel)
    return folder


def test_the_wheel_has_the_types(venv):
    [module] = venv.glob("lib/python*/site-packages/vmscope")
    assert (module / "py.typed").exists() and (module / "_vmscope.pyi").exists()


@pytest.mark.parametrize("is_under_run", [False, True])
def test_pytest_finds_the_plugin_of_the_wheel(venv, tmp_path, is_under_run):
    (tmp_path / "test_one.py").write_text("def test_it(): pass\n")
    vmscope, command = venv / "bin/vmscope", [venv / "bin/python", "-m", "pytest"]
    if is_under_run:
        command = [vmscope, "run", "--", *command, "-p", "vmscope.pytest_plugin"]
    else:
        command += ["--vmscope", "vmscope.vms"]
    assert "imported" not in execute(*command, cwd=tmp_path).stdout
    regions = execute(vmscope, "query", "vmscope.vms", "select name from regions", cwd=tmp_path)
    assert regions.stdout == "test_one.py::test_it\n"


def test_the_wheel_builds_an_adapter_that_it_lacks(venv, tmp_path):
    shutil.rmtree(venv / "lib/vmscope/lua/5.4")
    vmscope, lua = venv / "bin/vmscope", LUAS["5.4"]
    options = {"cwd": tmp_path, "env": {"XDG_DATA_HOME": str(tmp_path), "CMAKE_BUILD_TYPE": "None"}}
    advice = execute(vmscope, "doctor", lua, status=1, **options).stdout
    assert f"vmscope build-adapter {lua}" in advice
    execute(vmscope, "build-adapter", lua, **options)
    assert calls_counted([vmscope], lua, PROGRAMS / "planted.lua", **options) == PLANTED_CALLS
