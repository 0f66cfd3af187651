"""Each package installs in a minimal Debian, profiles a program, and leaves nothing behind."""

import shutil

import pytest
from roots import PLANTED_CALLS

PYTHON, RUBY, LUA = ["python3", "planted.py"], ["ruby", "planted.rb"], ["lua5.4", "planted.lua"]


def package(root, pattern):
    [file] = root.path("/packages").glob(pattern)
    return f"/packages/{file.name}"


@pytest.fixture
def check_command(debian, page, request):
    def check(vmscope, *command):
        assert debian.calls_counted(vmscope, *command) == PLANTED_CALLS
        name = f"{request.node.name}.html"
        debian.run(vmscope, "html", "vmscope.vms", "-o", name)
        page.open(debian.path(name), "functions?metric=calls")
        rows = page.all_rows("functions", "function", "self")
        assert [calls for function, calls in rows if function.endswith("work")] == [PLANTED_CALLS]
        assert page.driver.get_log("browser") == []

    return check


def check_module(root, vmscope, *command):
    root.path("own.vms").unlink(missing_ok=True)
    assert root.output(*command, "own.vms") == "done\n"
    assert root.calls_in(vmscope, "own.vms") == PLANTED_CALLS


def test_the_wheel(debian, check_command):
    venv = "/opt/d\u00e9j\u00e0 vu"
    python, vmscope = f"{venv}/bin/python", f"{venv}/bin/vmscope"
    # pip runs from Debian's own wheel, which saves installing it.
    [pip_wheel] = debian.path("/usr/share/python-wheels").glob("pip-*.whl")
    pip = [python, f"/usr/share/python-wheels/{pip_wheel.name}/pip", "--no-cache-dir"]
    debian.run("python3", "-m", "venv", "--without-pip", venv)
    # pip would remove a site-packages that has become empty.
    next(debian.path(venv).glob("lib/*/site-packages")).joinpath("neighbour.py").touch()
    before = {file for file in debian.files(venv) if not file.is_dir()}
    debian.run(*pip, "install", "--no-index", package(debian, "*.whl"))

    assert debian.path(vmscope).read_bytes().startswith(b"\x7fELF")
    check_command(vmscope, python, "planted.py")
    check_module(debian, vmscope, python, "planted.py")
    assert debian.output(python, "-m", "vmscope", "--version").startswith("vmscope ")
    start = "import os; os.system('lua5.4 planted.lua >/dev/null; ruby planted.rb')"
    assert debian.calls_counted(vmscope, python, "-c", start) == 2 * PLANTED_CALLS
    assert debian.output(vmscope, "doctor", python, "ruby", "lua5.4").count("can record") == 3

    debian.run(*pip, "uninstall", "--yes", "vmscope")
    assert {file for file in debian.files(venv) if not file.is_dir()} == before
    assert not list(debian.path(venv).rglob("*vmscope*"))


def test_the_gem(debian, check_command):
    debian.run("gem", "install", "--local", "--no-document", package(debian, "*.gem"))
    check_command("vmscope", *RUBY)
    check_module(debian, "vmscope", *RUBY)

    debian.path("Gemfile").write_text('gem "vmscope"\n')
    debian.run("bundle", "install", "--local")
    bundled = ["bundle", "exec", "vmscope"]
    show = ["sh", "-c", "env; grep '^Sig[IB]' /proc/self/status"]
    # Bundler sets GEM_HOME in any Ruby program, so what one of those passes on is the measure.
    plain = set(debian.output("bundle", "exec", "ruby", "-e", "exec(*ARGV)", *show).splitlines())
    recorded = set(debian.run(*bundled, "run", "--", *show, status=None).stdout.splitlines())
    own = ("VMSCOPE_", "LD_PRELOAD=", "ASAN_OPTIONS=")
    assert {line for line in recorded if not line.startswith(own)} == plain
    debian.run(*bundled, "run", "--record=calls", "-o", "bundled.vms", "--", *RUBY)
    assert debian.calls_in("vmscope", "bundled.vms") == PLANTED_CALLS
    processes = "select count(*) from processes"
    assert debian.output("vmscope", "query", "bundled.vms", processes) == "1\n"

    debian.run("gem", "uninstall", "--executables", "vmscope")
    assert not [*debian.path("/var/lib/gems").rglob("vmscope*"), *debian.files("/usr/local/bin")]


def test_the_rock(debian, check_command):
    luarocks = ["luarocks", "--lua-version=5.4"]
    debian.run(*luarocks, "install", package(debian, "*.rock"))
    check_command("vmscope", *LUA)
    check_module(debian, "vmscope", *LUA)
    debian.run(*luarocks, "remove", "vmscope")
    assert not list(debian.path("/usr/local").rglob("vmscope*"))


def test_the_debian_package(debian, check_command):
    debian.run("dpkg", "--install", package(debian, "*.deb"))
    check_command("vmscope", *PYTHON)
    debian.run("dpkg", "--remove", "vmscope")
    assert not list(debian.path("/usr/lib").glob("*vmscope*"))


def test_the_tarball(debian, check_command):
    debian.run("tar", "-xf", package(debian, "*.tar.gz"), "-C", "/opt")
    [top] = debian.path("/opt").glob("vmscope-*")
    vmscope = f"/opt/{top.name}/bin/vmscope"
    check_command(vmscope, *LUA)

    maps = "import os; print(open('/proc/self/maps').read(), os.environ)"
    seen = debian.output(vmscope, "run", "--", "python3", "-c", maps)
    assert "_vmscope.so" in seen and "bundled" not in seen

    assert "\\-\\-rate=HZ" in (top / "share/man/man1/vmscope.1").read_text()
    notice = (top / "share/doc/vmscope/bundled/NOTICE").read_text()
    for name in ("libglib", "elfutils", "libiberty", "jansson", "libcurl", "openssl"):
        assert f"\n{name}" in notice and list(top.glob(f"share/doc/vmscope/bundled/{name}/*"))
    shutil.rmtree(top)
