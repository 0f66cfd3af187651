"""What native frames are called, and where they are found."""

import http.server
import shutil
import threading

import pytest
from harness import BUILD, PYTHONS, WITHOUT_PERF, Profile, execute, record, vmscope
from native_programs import (
    PYTHON_PRELUDE,
    build_library,
    costliest_stack,
    in_order,
    line_of,
    record_python,
    stack_of,
)

PYTHON = PYTHONS["3.13"]
SOLVE = "work.work_inner(ctypes.c_double(0.2))"


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_debug_information_gives_files_lines_and_inlined_frames(tmp_path, compiler):
    library = build_library(tmp_path, "-g", compiler=compiler)
    profile = record_python(tmp_path, PYTHON, library, SOLVE)
    library.unlink()
    solve, relax = "geometry::Grid<int>::solve", "geometry::Grid<int>::relax"
    assert costliest_stack(profile)[-3:] == ["work_inner", solve, relax]
    hottest = "select file, site_line from lines where function = '{}' order by total_ns desc"
    file, line = profile.rows(hottest.format(solve))[0]
    assert (file.endswith("programs/work.cpp"), line) == (True, line_of("the inlined call"))
    assert line_of("the hot line") in [line for _, line in profile.rows(hottest.format(relax))]


def test_a_stripped_library_has_its_exports_and_offsets(tmp_path):
    library = build_library(tmp_path, "-s", "-fvisibility-inlines-hidden")
    profile = record_python(tmp_path, PYTHON, library, SOLVE)
    caller, callee = costliest_stack(profile)[-2:]
    assert caller == "work_inner"
    assert callee.startswith("libwork.so+0x")
    assert profile.value("select file from functions where function = 'work_inner'") == "libwork.so"


def test_cython_and_rust_are_demangled(tmp_path):
    rust = "_ZN4core3fmt5write17h0123456789abcdefE"
    library = build_library(tmp_path, f"-Dwork_inner={rust}")
    source = 'work["__pyx_pf_5shape_6Circle_4area"](ctypes.c_double(0.2))'
    stack = costliest_stack(record_python(tmp_path, PYTHON, library, source))
    assert stack[-3:-1] == ["shape.Circle.area", "core::fmt::write"]


SAVES_ITSELF = f"""
import vmscope
vmscope.start(record="native", output="saved.vms")
{SOLVE}
vmscope.stop()
"""


def test_a_profile_that_a_program_saved_is_named_only_by_the_same_build(tmp_path):
    library = build_library(tmp_path, "-g")
    (tmp_path / "main.py").write_text(PYTHON_PRELUDE + SAVES_ITSELF)
    modules = {"PYTHONPATH": str(BUILD / "lib/vmscope/python")}
    execute(PYTHON, "main.py", "./libwork.so", cwd=tmp_path, env=modules)
    saved, merged = Profile(tmp_path / "saved.vms"), Profile(tmp_path / "merged.vms")
    assert "work_inner" in costliest_stack(saved)
    vmscope("merge", "-o", merged.path, saved.path)

    assert build_library(tmp_path, "-g", "-O1") == library
    assert "work_inner" not in costliest_stack(saved)
    assert costliest_stack(saved)[-1].startswith("libwork.so+0x")
    assert "work_inner" in costliest_stack(merged)


@pytest.mark.parametrize("variable", ["DEBUGINFOD_URLS", "VMSCOPE_DEBUGINFOD_URLS"])
def test_debug_information_is_downloaded_only_on_request(tmp_path, variable):
    library = build_library(tmp_path, "-g")
    unstripped, requests = library.read_bytes(), []
    execute("strip", library)
    [build_id] = [
        line.split()[-1]
        for line in execute("readelf", "-n", library).stdout.splitlines()
        if "Build ID" in line
    ]

    class Symbols(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if build_id in self.path else 404)
            self.end_headers()
            self.wfile.write(unstripped if build_id in self.path else b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Symbols) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            variable: f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        profile = record_python(tmp_path, PYTHON, library, SOLVE, env=env)
        server.shutdown()
    was_asked_for = variable.startswith("VMSCOPE")
    assert bool(requests) == was_asked_for
    assert costliest_stack(profile)[-1].endswith("::relax") == was_asked_for


def test_a_thread_that_runs_only_native_code_has_its_stack(tmp_path, library):
    profile = record_python(
        tmp_path, PYTHON, library, "work.work_in_pool()", features="native,alloc"
    )
    stack = costliest_stack(profile)
    assert in_order(stack, "pool_thread", "::solve") == ["pool_thread", "::solve"]
    assert ("pool (native)",) in profile.rows("select name from threads")
    node = profile.value(f"select node from allocations where bytes = {5 << 20}")
    assert stack_of(profile, node)[-2:] == ["pool_thread", "work_allocate"]


def test_a_waiting_thread_has_its_native_stack(tmp_path, library):
    source = "def nap(): work.work_sleep(500_000)\nnap()"
    profile = record_python(tmp_path, PYTHON, library, source)
    stack = costliest_stack(profile, "self_ns * (self_cpu_ns = 0)")
    assert in_order(stack, "nap", "work_sleep", "usleep") == ["nap", "work_sleep", "usleep"]


@pytest.mark.statistical(only_bounds=True)
def test_a_stack_that_cannot_be_followed_is_marked_and_counted(tmp_path, library):
    source = "def spin(): work.work_without_tables(500_000_000)\nspin()"
    profile = record_python(tmp_path, PYTHON, library, source)
    stack = costliest_stack(profile)
    assert "spin" in stack
    assert stack[-2:] == ["(unwind failed)", "work_without_tables"]
    lost = profile.value("select count from losses where what like '%unwind failed%'")
    assert lost >= profile.of("work_without_tables", "samples") > 0


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("route", [[], [WITHOUT_PERF]], ids=["counter", "timer"])
def test_samples_in_dlopen_malloc_fork_and_exceptions_do_no_harm(tmp_path, library, route):
    other = shutil.copy(library, tmp_path / "other.so")
    source = f"print(work.work_in_awkward_places({bytes(other)}, ctypes.c_double(1.5)))"
    (tmp_path / "main.py").write_text(PYTHON_PRELUDE + source)
    command = [*route, PYTHON, "main.py", library]
    profile = record(tmp_path, command, "--quiet", "--record", "native", "--rate", "10000")
    assert profile.run.stdout == "0\n"
    assert profile.of("__cxa_throw", "total_cpu_ns") > 0
    assert profile.of("work_in_awkward_places", "total_cpu_ns") > 0.8e9


@pytest.mark.parametrize("clock", [[], ["--clock", "exact"]], ids=["sampled", "exact"])
def test_with_calls_the_native_frames_inside_the_innermost_call_are_kept(tmp_path, library, clock):
    profile = record_python(tmp_path, PYTHON, library, SOLVE, *clock, features="calls,native")
    order = ["<module>", "work_inner", "::solve", "::relax"]
    assert in_order(costliest_stack(profile), *order) == order


@pytest.mark.statistical
def test_by_default_each_line_knows_its_time_in_each_library(tmp_path, library):
    source = """
        import time
        work.work_inner(ctypes.c_double(0.4))
        while time.thread_time() < 0.8: sum(n * n for n in range(10_000))
    """
    profile = record_python(tmp_path, PYTHON, library, source, features=None)
    [first, *rest] = profile.rows("select site_line, library, cpu_ns from libraries")
    assert first == (5, "libwork.so", pytest.approx(0.4e9, rel=0.15))
    assert sum(cpu_ns for _, _, cpu_ns in rest) < 0.1e9
    assert "libwork.so" in profile.report("--view", "native")
    assert not profile.rows("select * from functions where function like '%solve%'")
