import shutil
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import LUAJITS, execute, record

# `spin` burns CPU time in the interpreter, and `now` and `cpu` read the wall clock and the
# thread's CPU clock in nanoseconds.
PRELUDE = """
local ffi = require "ffi"
ffi.cdef [[
int poll(void *, unsigned long, int); int clock_gettime(int, long *); int getpid(void);
int fork(void); int wait(int *); int kill(int, int); int execl(const char *, const char *, ...);
void _exit(int);
]]
local function spin(seconds)
    local stop = os.clock() + seconds
    while os.clock() < stop do for _ = 1, 50000 do end end
end
jit.off(spin)
local function now()
    local time = ffi.new("long[2]")
    ffi.C.clock_gettime(1, time)
    return tonumber(time[0]) * 1e9 + tonumber(time[1])
end
local cpu_time = ffi.new("long[2]")
local function cpu()
    ffi.C.clock_gettime(3, cpu_time)
    return tonumber(cpu_time[0]) * 1e9 + tonumber(cpu_time[1])
end
"""


@dataclass
class LuaJit:
    executable: str
    folder: Path
    source: str = ""

    def write(self, source):
        self.source = PRELUDE + textwrap.dedent(source)
        (self.folder / "program.lua").write_text(self.source)
        return "program.lua"

    def record(self, source, *run_options, flags=(), before=(), **options):
        command = [*before, self.executable, *flags, self.write(source)]
        return record(self.folder, command, *run_options, **options)

    def run(self, source, *flags, before=(), **options):
        command = [*before, self.executable, *flags, self.write(source)]
        return execute(*command, cwd=self.folder, **options)

    def line(self, marker):
        """The number of the line of the last program that ends in the comment `marker`."""
        lines = self.source.split("\n")
        [number] = [n for n, text in enumerate(lines, 1) if text.endswith(f"-- {marker}")]
        return number


@pytest.fixture(params=LUAJITS)
def luajit(request, tmp_path):
    return LuaJit(LUAJITS[request.param], tmp_path)


@pytest.fixture(scope="session")
def states_host(tmp_path_factory):
    """states.c, built. It runs in its own folder."""
    folder, sources = tmp_path_factory.mktemp("states"), Path(__file__).parent
    shutil.copy(sources / "states.lua", folder)
    execute("cc", sources / "states.c", "-pthread", "-lluajit-5.1", "-o", folder / "states")
    return folder / "states"


@pytest.fixture
def public_folder():
    """A folder that another user can read, as pytest's own are not."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)
