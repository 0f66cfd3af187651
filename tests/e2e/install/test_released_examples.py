"""The examples of version 1.0.0 compile and run, unchanged, against today's installation."""

import hashlib

import pytest
from harness import LUAS, ROOT, execute, record

EXAMPLES = ROOT / "examples"

# The start of each file's SHA-256 in that release. To change an example, first copy the released
# ones beside this test, and point EXAMPLES at the copy.
RELEASED = {
    "embed-lua/main.c": "a52ba2deaa35834e",
    "read-trace/read_trace.c": "051b41ef3bcbaeb4",
    "sqlite-vm/main.c": "ad02351fe145fbcf",
    "sqlite-vm/orders.sql": "245b7be559950107",
    "sqlite-vm/probes.c": "de71fbfb6fe7fb97",
    "sqlite-vm/probes.h": "992dde46f7e0676b",
}


@pytest.fixture
def build(prefix, tmp_path):
    def run(example, *libraries):
        names = [name for name in RELEASED if name.startswith(example)]
        for name in names:
            digest = hashlib.sha256((EXAMPLES / name).read_bytes()).hexdigest()
            assert digest.startswith(RELEASED[name]), f"{name} is not the released file"
        sources = [EXAMPLES / name for name in names if name.endswith(".c")]
        flags = ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include"]
        flags += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        execute("cc", *flags, *sources, *libraries, "-o", tmp_path / example)
        return tmp_path / example

    return run


def test_a_program_that_embeds_lua(build, tmp_path):
    lua = execute("pkg-config", "--cflags", "--libs", "lua5.4").stdout.split()
    game = build("embed-lua", "-lvmscope-lua5.4", "-l:libvmscope.a", *lua)
    assert record(tmp_path, [game], "--record", "calls").of("update") == 1000


@pytest.mark.statistical(only_bounds=True)
def test_a_vm_with_probes_of_its_own(build, tmp_path):
    command = [build("sqlite-vm", "-lvmscope", "-lsqlite3"), EXAMPLES / "sqlite-vm/orders.sql"]
    profile = record(tmp_path, command)
    assert profile.run.stdout.startswith("5000\n1\t1\n")
    assert profile.of("insert into orders") == 1
    assert profile.of("insert into orders", "total_ns") > 0
    profile = record(tmp_path, command, "--record", "calls,live,types")
    assert profile.value("select sum(count) from allocations") > 1000
    assert profile.rows("select count from site_types where type = 'real'") == [(2,)]


def test_a_vm_with_its_probes_compiled_out(build):
    program = build("sqlite-vm", "-DVMS_DISABLE", "-lsqlite3")
    assert execute(program, EXAMPLES / "sqlite-vm/orders.sql").stdout.startswith("5000\n1\t1\n")


def test_a_reader_of_traces(build, tmp_path):
    program = "local function nap() os.execute('sleep 0.1') end nap()"
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], "--record", "trace")
    output = execute(build("read-trace", "-lvmscope"), profile.path).stdout
    slowest = {words[2]: int(words[0]) for words in map(str.split, output.splitlines())}
    assert slowest["nap"] >= slowest["os.execute"] >= 100_000_000
