"""A script calls C, which calls the script back, twice over."""

import pytest
from harness import DEPS, LUAJITS, LUAS, PYTHONS, RUBIES, execute, record
from native_programs import build_extension, costliest_stack, in_order, record_python, stack_of

ORDER = ["first", "work_outer", "second", "work_outer", "third", "work_inner", "Grid<int>::solve"]
LUA_HEADERS = {version: f"/usr/include/lua{version}" for version in LUAS} | {
    "5.5": DEPS / "lua-5.5/include"
}

LUA = """
local function third() work.inner(0.3) return 1 end
local function second() work.outer(third) return 1 end
local function first() work.outer(second) return 1 end
first()
"""

FFI = """
local ffi = require "ffi"
ffi.cdef [[void work_inner(double); void work_allocate(size_t);
           void work_outer(void (*)(void *), void *);]]
local library = ffi.load(arg[1])
local work = {}
function work.inner(seconds) library.work_inner(seconds) library.work_allocate(3 * 2 ^ 20) end
function work.outer(callback) library.work_outer(callback, nil) end
"""

RUBY = """
require "./ruby_work"
def third = Work.inner(0.3)
def second = Work.outer { third }
def first = Work.outer { second }
first
"""

PYTHON = """
def third(_):
    work.work_inner(ctypes.c_double(0.3))
    work.work_allocate(3 << 20)
def second(_):
    work.work_outer(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(third), None)
def first():
    work.work_outer(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(second), None)
first()
"""

FEATURES = "native,alloc"


def check(profile):
    stack = costliest_stack(profile)
    assert in_order(stack, *ORDER) == ORDER, stack
    assert "(unwind failed)" not in stack
    assert not [
        name for name in stack if name.startswith(("lua_p", "lua_c", "rb_", "_Py", "__libc"))
    ]
    [(node,)] = profile.rows(f"select node from allocations where bytes = {3 << 20}")
    allocating = [*ORDER[:-2], "work_allocate"]
    assert in_order(stack_of(profile, node), *allocating) == allocating


@pytest.mark.parametrize("version", PYTHONS)
def test_python(tmp_path, library, version):
    check(record_python(tmp_path, PYTHONS[version], library, PYTHON, features=FEATURES))


@pytest.mark.parametrize(
    "lua, headers",
    [(LUAS[version], LUA_HEADERS[version]) for version in LUAS]
    + [(path, LUA_HEADERS["5.1"]) for path in LUAJITS.values()],
    ids=[*LUAS, *LUAJITS],
)
def test_a_module_of_lua(tmp_path, library, lua, headers):
    build_extension(tmp_path, "lua_work", library, f"-I{headers}")
    (tmp_path / "main.lua").write_text('local work = require "lua_work"' + LUA)
    check(record(tmp_path, [lua, "main.lua"], "--quiet", "--record", FEATURES))


@pytest.mark.parametrize("build", LUAJITS)
def test_the_ffi_of_luajit(tmp_path, library, build):
    (tmp_path / "main.lua").write_text(FFI + LUA)
    check(record(tmp_path, [LUAJITS[build], "main.lua", library], "--quiet", "--record", FEATURES))


@pytest.mark.parametrize(
    "version, options", [("3.1", []), ("4.0", []), ("4.0", ["--yjit", "--yjit-call-threshold=1"])]
)
def test_ruby(tmp_path, library, version, options):
    ruby = RUBIES[version]
    folders = 'puts RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")'
    headers = [f"-I{folder}" for folder in execute(ruby, "-e", folders).stdout.splitlines()]
    build_extension(tmp_path, "ruby_work", library, *headers)
    (tmp_path / "main.rb").write_text(RUBY)
    check(record(tmp_path, [ruby, *options, "main.rb"], "--quiet", "--record", FEATURES))


def test_the_interpreters_frames_are_shown_on_request(tmp_path, library):
    profile = record_python(tmp_path, PYTHONS["3.13"], library, PYTHON, "--interpreter-frames")
    names = ["first", "_PyEval_EvalFrameDefault", "work_outer", "second"]
    found = in_order(costliest_stack(profile), *names)
    assert found[:5] == [names[1], "first", "work_outer", names[1], "second"]
