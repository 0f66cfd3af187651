"""Memory from malloc, new and mmap, on every runtime."""

import pytest
from harness import execute
from native.memory_support import AT_EXIT, LOADERS, MEBIBYTE, ONE_OF_EACH, RUNTIMES, WAYS, named

BLOCKS = "type in ('(malloc)', '(mmap)')"


def by_line(profile, table, condition="true"):
    rows = profile.rows(
        f"select site_line, sum(bytes) / {MEBIBYTE} from {table} where {condition} and {BLOCKS} "
        "and file like '%/app.%' group by 1 having sum(bytes) > 1e6"
    )
    return dict(rows)


def check_every_way(runtime, folder, *options, **keywords):
    program = runtime.calling("keep_one_of_each", "drop_one_of_each", "keep_on_a_thread")
    profile = runtime.record(folder, program, *options, **keywords)
    assert by_line(profile, "allocations", "site_line > 1") == {2: WAYS, 3: WAYS}
    assert by_line(profile, "live", f"{AT_EXIT} and site_line > 1") == {2: WAYS}
    outside = f"select sum(bytes) from live where {AT_EXIT} and function = '(native thread)'"
    assert profile.value(outside) // MEBIBYTE == 1


@pytest.mark.parametrize("name", RUNTIMES)
def test_each_block_counts_once_at_the_line_that_caused_it(name, tmp_path):
    check_every_way(RUNTIMES[name], tmp_path, "--record=samples,live")


@pytest.mark.parametrize("name", ONE_OF_EACH)
@pytest.mark.parametrize("options", ["--record=calls,live", "--record=live --alloc-rate=512K"])
def test_the_same_with_calls_and_with_sampling(name, options, tmp_path):
    check_every_way(RUNTIMES[name], tmp_path, *options.split())


@pytest.mark.parametrize("name", ["lua-5.4", "ruby-3.1", "python-3.11"])
@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_the_same_with_another_allocator(name, allocator, tmp_path):
    preload = {"LD_PRELOAD": allocator}
    assert allocator in execute("cat", "/proc/self/maps", env=preload).stdout
    check_every_way(RUNTIMES[name], tmp_path, "--record=samples,live", env=preload)


OWN_OBJECTS = {
    "lua": """
        small, large = {}, {}
        for i = 1, 50000 do small[i] = ("x"):rep(200) .. i end
        for i = 1, 10 do large[i] = ("x"):rep(1000000 + i) end
        collectgarbage(); collectgarbage()""",
    "rb": """
        GC.start
        $small = Array.new(250_000) { Object.new }
        $large = Array.new(10) { "x" * 1_000_000 }""",
    "py": """
        size = 1_000_000
        small = [bytes(200) for _ in range(50_000)]
        large = [bytes(size) for _ in range(10)]""",
}


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_block_that_backs_objects_is_not_counted_again(name, tmp_path):
    runtime = RUNTIMES[name]
    profile = runtime.record(tmp_path, OWN_OBJECTS[runtime.language], "--record=samples,live")
    line = (
        f"select sum(bytes) / 1e6 from live where {AT_EXIT} and file like '%/app.%' and site_line"
    )
    assert 10 <= profile.value(f"{line} = 2") < 15
    assert 10 <= profile.value(f"{line} = 3") < 11.5
    assert profile.value(f"select total(bytes) from live where {AT_EXIT} and {BLOCKS}") < 3e6


@pytest.mark.parametrize("name", named("luajit"))
def test_a_foreign_call_of_malloc_counts_also_in_compiled_code(name, tmp_path):
    source = """
        local ffi = require "ffi"
        ffi.cdef "void *malloc(size_t); void free(void *);"
        for _ = 1, 1000 do ffi.C.free(ffi.C.malloc(500)); ffi.C.malloc(1000) end"""
    profile = RUNTIMES[name].record(tmp_path, source, "--record=samples,live")
    kept = (
        f"select site_line, sum(bytes) from live where {AT_EXIT} and type = '(malloc)' group by 1"
    )
    assert profile.rows(kept) == [(3, pytest.approx(1_000_000, abs=400))]


FORKING = {
    "py": """import os
for _ in range(20):
    pid = os.fork()
    if not pid:
        call("keep_one_of_each")()
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
""",
    "rb": """20.times do
  pid = fork do
    [1].each do
      call("keep_one_of_each").call
    end
  end
  exit 1 unless Process.wait2(pid)[1].success?
end
""",
}


@pytest.mark.parametrize("name", ["python-3.11", "ruby-3.1"])
def test_children_forked_beside_an_allocating_thread_record_their_own(name, tmp_path):
    runtime = RUNTIMES[name]
    source = runtime.calling("churn_on_a_thread") + FORKING[runtime.language]
    profile = runtime.record(tmp_path, source, "--record=samples,live", "--alloc-rate=16K")
    made = by_line(profile, "allocations", "site_line > 2")
    assert list(made.values()) == [20 * WAYS]
    assert profile.rows("select what from losses") == []


def test_a_recording_can_stop_and_start_beside_an_allocating_thread(tmp_path):
    runtime = RUNTIMES["python-3.11"]
    source = f"""
{LOADERS["py"]}
import vmscope
call("churn_on_a_thread")()
for turn in range(10):
    vmscope.stop()
    call("drop_one_of_each")()
    vmscope.start(output="again.vms", record="samples,live")
    call("keep_one_of_each")()
"""
    profile = runtime.record(tmp_path, source, "--record=samples,live")
    profile.path = tmp_path / "again.vms"
    assert by_line(profile, "live", AT_EXIT) == {8: WAYS}
