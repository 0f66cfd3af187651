"""The tarball works in a root that has glibc 2.28, and no other library."""

import shutil
import subprocess

import pytest
from attaching import running
from harness import DEPS, JAVAS, LUAJITS, LUAS, PYTHONS, RUBIES, execute
from pyroscope_stand_in import StandIn
from roots import PLANTED_CALLS, Root

VMSCOPE = "/opt/bin/vmscope"
PYTHON, RUBY, LUA = PYTHONS["3.15"], RUBIES["4.0"], LUAS["5.5"]
PLANTED = {
    "python": [PYTHON, "planted.py"],
    "ruby": [RUBY, "planted.rb"],
    "lua": [LUA, "planted.lua"],
    "luajit": [LUAJITS["openresty"], "planted.lua"],
}
# Each says that it is ready, and then runs `spin` for ever.
SPINNING = {
    "python": [PYTHON, "-uc", "def spin():\n  while True: pass\nprint(); spin()"],
    "ruby": [RUBY, "-e", "def spin = (nil while true); puts; $stdout.flush; spin"],
    "lua": [LUA, "-e", "function spin() while true do end end print() io.flush() spin()"],
}


@pytest.fixture(scope="module")
def old(packages, tmp_path_factory):
    root = Root(tmp_path_factory.mktemp("old"), has_dependencies=True)
    [libraries] = DEPS.glob("packaging/toolchain/*/sysroot/lib64")
    shutil.copytree(libraries, root.path("/lib64"), symlinks=True)
    [tarball] = packages.glob("*.tar.gz")
    root.path("/opt").mkdir()
    execute("tar", "-xf", tarball, "--strip-components=1", "-C", root.path("/opt"))
    version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert root.output(PYTHON, "-c", version) == "glibc 2.28\n"
    return root


@pytest.mark.parametrize("runtime", PLANTED)
def test_calls_and_allocations_are_recorded(old, runtime):
    assert old.calls_counted(VMSCOPE, *PLANTED[runtime], record="calls,alloc,live") == PLANTED_CALLS
    allocated = "select sum(bytes) from allocations"
    assert int(old.output(VMSCOPE, "query", "vmscope.vms", allocated)) >= 100_000


def test_the_agent_starts_in_a_jvm(old):
    assert "can record: " in old.output(VMSCOPE, "doctor", JAVAS["25"])


def test_native_frames_of_a_thread_in_a_forked_child_are_named(old):
    program = """if True:
        import os, threading, time, zlib
        def squeeze():
            while time.thread_time() < 0.3:
                zlib.compress(os.urandom(100_000))
        if os.fork():
            os.wait()
        else:
            threading.Thread(target=squeeze).start()
    """
    old.run(VMSCOPE, "run", "--record=samples,native", "--", PYTHON, "-c", program)
    names = old.output(VMSCOPE, "query", "vmscope.vms", "select function from functions").split()
    assert {"squeeze", "deflate"} <= set(names)


def test_posix_spawn_still_refuses_a_file_that_is_no_program(old):
    old.path("text").write_text("no program\n")
    old.path("text").chmod(0o755)
    spawn = [PYTHON, "-c", "import os; os.posix_spawn('./text', ['text'], os.environ)"]
    assert "Exec format error" in old.run(VMSCOPE, "run", "--", *spawn, status=1).stderr


@pytest.mark.parametrize("runtime", ["python", "ruby"])
def test_a_running_program_is_dumped_and_attached_to(old, runtime):
    with running(*old.words(*SPINNING[runtime])) as program:
        old.run(VMSCOPE, "attach", program.pid, "--duration=1", "-o", "attached.vms")
        assert "spin" in old.output(VMSCOPE, "dump", program.pid)
    assert "spin" in old.output(VMSCOPE, "query", "attached.vms", "select function from functions")


def test_attach_says_why_it_needs_libpthread(old):
    with running(*old.words(*SPINNING["lua"])) as program:
        refusal = old.run(VMSCOPE, "attach", program.pid, "--duration=1", status=1).stderr
        assert "libpthread" in refusal
        with pytest.raises(subprocess.TimeoutExpired):
            program.process.wait(0)


@pytest.mark.parametrize(
    "trusted", ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"]
)
def test_push_trusts_the_certificates_of_the_system_and_no_others(old, tmp_path, trusted):
    for name in ("own", "other"):
        execute(
            *"openssl req -x509 -newkey ed25519 -nodes -subj /CN=stand-in -addext".split(),
            *("subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", name),
            cwd=tmp_path,
        )

    def is_sent_when_trusting(name):
        old.path(trusted).parent.mkdir(parents=True)
        shutil.copy(tmp_path / name, old.path(trusted))
        spin = [LUA, "-e", "while os.clock() < 0.1 do end"]
        with StandIn().listen(tmp_path / "own", tmp_path / "own.key") as server:
            old.run(VMSCOPE, "run", "-o", "pushed", "--push", server.url, "--", *spin)
        shutil.rmtree(old.path("/etc"))
        shutil.rmtree(old.path("pushed"))
        return bool(server.accepted)

    assert is_sent_when_trusting("own") and not is_sent_when_trusting("other")
