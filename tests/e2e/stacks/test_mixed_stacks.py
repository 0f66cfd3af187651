"""A script calls C, which calls the script back, twice over."""

import re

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
    with_the_lock = ctypes.PyDLL(sys.argv[1])
    for _ in range(1000):
        with_the_lock.work_outer(ctypes.pythonapi.PySet_New, None)
def second(_):
    work.work_outer(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(third), None)
def first():
    work.work_outer(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(second), None)
first()
"""

FEATURES = "native,alloc"


def stack_of_the_objects(profile):
    """Each program makes 1,000 objects from C. A collection there may add a few blocks."""
    [(node,)] = profile.rows(
        "select node from allocations a join nodes n on n.id = node join functions f "
        "on f.id = n.function_id where f.function in ('make_tables', 'make_arrays', 'work_outer') "
        "and a.type != '(malloc)' group by node having sum(a.count) between 1000 and 1010"
    )
    return stack_of(profile, node)


def check(profile, maker=None):
    stack = costliest_stack(profile)
    assert in_order(stack, *ORDER) == ORDER, stack
    assert "(unwind failed)" not in stack
    assert not [
        name for name in stack if name.startswith(("lua_p", "lua_c", "rb_", "_Py", "__libc"))
    ]
    [(node,)] = profile.rows(f"select node from allocations where bytes = {3 << 20}")
    allocating = [*ORDER[:-2], "work_allocate"]
    assert in_order(stack_of(profile, node), *allocating) == allocating
    if maker:
        making = [*ORDER[:-2], maker]
        assert in_order(stack_of_the_objects(profile), *making) == making


@pytest.mark.parametrize("version", PYTHONS)
def test_python(tmp_path, library, version):
    check(
        record_python(tmp_path, PYTHONS[version], library, PYTHON, features=FEATURES), "work_outer"
    )


@pytest.mark.parametrize(
    "lua, headers",
    [(LUAS[version], LUA_HEADERS[version]) for version in LUAS]
    + [(path, LUA_HEADERS["5.1"]) for path in LUAJITS.values()],
    ids=[*LUAS, *LUAJITS],
)
def test_a_module_of_lua(tmp_path, library, lua, headers):
    build_extension(tmp_path, "lua_work", library, f"-I{headers}")
    (tmp_path / "main.lua").write_text('local work = require "lua_work"' + LUA)
    check(record(tmp_path, [lua, "main.lua"], "--quiet", "--record", FEATURES), "make_tables")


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
    check(
        record(tmp_path, [ruby, *options, "main.rb"], "--quiet", "--record", FEATURES),
        "make_arrays",
    )


def test_the_interpreters_frames_are_shown_on_request(tmp_path, library):
    profile = record_python(tmp_path, PYTHONS["3.13"], library, PYTHON, "--interpreter-frames")
    names = ["first", "_PyEval_EvalFrameDefault", "work_outer", "second"]
    found = in_order(costliest_stack(profile), *names)
    assert found[:5] == [names[1], "first", "work_outer", names[1], "second"]


def test_with_calls_objects_have_the_native_frames_inside_the_innermost_call(tmp_path, library):
    build_extension(tmp_path, "lua_work", library, f"-I{LUA_HEADERS['5.4']}")
    (tmp_path / "main.lua").write_text('local work = require "lua_work"' + LUA)
    profile = record(tmp_path, [LUAS["5.4"], "main.lua"], "-q", "--record", f"calls,{FEATURES}")
    making = ["first", "second", "third", "make_tables"]
    assert in_order(stack_of_the_objects(profile), "work_outer", *making) == making
    assert profile.value("select calls from functions where function = 'third'") == 1


COMPILED = {
    "luajit": (
        [LUAJITS["debian"], "-e"],
        """local function spin() local x = 0 for i = 1, 1e7 do x = (x + i) % 7 end end
        repeat spin() until os.clock() > 0.2""",
        r"trace \d+",
    ),
    "yjit": (
        [RUBIES["4.0"], "--yjit", "--yjit-call-threshold=1", "-e"],
        """def spin = (i = 0; i += 1 while i < 1_000_000)
        200.times { spin }""",
        r"Object#spin \(compiled\)",
    ),
}


@pytest.mark.parametrize("jit", COMPILED)
def test_generated_code_is_named_among_the_interpreters_frames(tmp_path, jit):
    command, source, name = COMPILED[jit]
    options = ["--quiet", "--record", "native", "--interpreter-frames"]
    stack = costliest_stack(record(tmp_path, [*command, source], *options))
    assert re.fullmatch(name, stack[-1]), stack
