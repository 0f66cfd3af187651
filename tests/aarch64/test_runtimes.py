"""Real programs with planted answers, under the aarch64 `vmscope run`. See scripts/test-aarch64."""

import os
import signal
import sqlite3
from pathlib import Path

import pytest
from harness import BUILD, Profile, execute, vmscope

SYSROOT = Path(os.environ["AARCH64_SYSROOT"])
PROGRAMS = Path(__file__).parent / "programs"
LUA, LUAJIT, PYTHON, RUBY = (
    SYSROOT / "usr/bin" / name for name in ("lua5.4", "luajit", "python3.11", "ruby3.1")
)
PLANTED = {
    "lua": [LUA, PROGRAMS / "planted.lua"],
    "luajit": [LUAJIT, PROGRAMS / "planted.lua"],
    "luajit-joff": [LUAJIT, "-joff", PROGRAMS / "planted.lua"],
    "python": [PYTHON, "-S", PROGRAMS / "planted.py"],
    "ruby": [RUBY, "--disable-gems", PROGRAMS / "planted.rb"],
}
OBJECT_TYPES = "'table', 'Kept', '(unknown)'"
WORK = {"LUA_CPATH": f"{BUILD}/tests/aarch64/?.so"}


class Recorded(Profile):
    """Each emulated command is slow to start, so the tables are exported once."""

    def __init__(self, folder, command, *options, **settings):
        path, tables = folder / "profile.vms", folder / "tables.db"
        run = vmscope("run", "-q", "-o", path, *options, "--", *command, cwd=folder, **settings)
        super().__init__(path, run)
        vmscope("export", path, "--format", "sqlite", "-o", tables)
        self.tables = sqlite3.connect(tables)

    def rows(self, sql):
        return self.tables.execute(sql).fetchall()

    def named(self, name, column):
        """Ruby puts the class before the name of a method."""
        return self.value(f"select sum({column}) from functions where function glob '*{name}'")

    def costliest_stack(self):
        return [
            name
            for (name,) in self.rows(
                "with recursive up(id) as (select * from (select id from nodes order by "
                "self_cpu_ns desc limit 1) union all select parent from nodes join up using (id)) "
                "select function from up join nodes n using (id) "
                "join functions f on f.id = n.function_id order by depth"
            )
        ]


def marked_line(runtime, mark):
    lines = PLANTED[runtime][-1].read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(mark)]
    return number


def in_order(stack, names):
    remaining = iter(stack)
    return all(name in remaining for name in names)


@pytest.mark.statistical(only_bounds=True)
@pytest.mark.parametrize("runtime", PLANTED)
def test_samples_find_the_planted_shares_line_and_wait(tmp_path, runtime):
    profile = Recorded(tmp_path, [*PLANTED[runtime], "time"])
    assert (profile.run.stdout, profile.run.stderr) == ("done\n", "")
    assert profile.rows("select ending from processes") == [("clean",)]
    assert profile.named("heavy", "total_cpu_ns") == pytest.approx(300e6, rel=0.3)
    assert profile.named("light", "total_cpu_ns") == pytest.approx(100e6, rel=0.5)
    assert profile.named("nap", "total_ns - total_cpu_ns") > 150e6
    on_line = profile.value(
        "select sum(total_cpu_ns) from lines where function glob '*churn' "
        f"and site_line = {marked_line(runtime, 'the hot line')}"
    )
    assert on_line > 200e6


@pytest.mark.statistical(only_bounds=True)
def test_lua_is_sampled_through_its_public_api_where_safe_reads_are_refused(tmp_path):
    plain_emulator = {"QEMU_LD_PREFIX": str(SYSROOT)}
    profile = Recorded(tmp_path, [*PLANTED["lua"], "time"], env=plain_emulator)
    assert profile.value("select count(*) from notes where text glob '*public API*'") == 1
    assert profile.named("churn", "total_cpu_ns") > 200e6


@pytest.mark.statistical(only_bounds=True)
def test_a_ruby_thread_waits_for_the_global_lock(tmp_path):
    profile = Recorded(tmp_path, [RUBY, "--disable-gems", PROGRAMS / "contending.rb"])
    assert profile.value("select sum(time_ns) from states where state = 'global-lock'") > 100e6


@pytest.mark.parametrize("runtime", ["lua", "luajit-joff", "python", "ruby"])
def test_calls_and_objects_are_counted_exactly(tmp_path, runtime):
    options = "--record", "calls,alloc,live,gc", "--alloc-rate", "0"
    profile = Recorded(tmp_path, [*PLANTED[runtime], "count"], *options)
    assert (profile.run.stdout, profile.run.stderr) == ("done\n", "")
    assert profile.named("fibonacci", "calls") == 1973
    assert profile.named("make_one", "calls") == 3000
    line = marked_line(runtime, "the kept object")
    where = f"function glob '*make_one' and site_line = {line} and type in ({OBJECT_TYPES})"
    # Without types, the few objects that Python makes for the first call count too.
    planted = range(3000, 3050 if runtime == "python" else 3001)
    assert profile.value(f"select sum(count) from allocations where {where}") in planted
    at_exit = "census = (select max(id) from censuses where reason = 'exit')"
    assert profile.value(f"select sum(count) from live where {where} and {at_exit}") in planted


@pytest.mark.statistical(only_bounds=True)
def test_luajit_names_inlined_functions_and_failed_guards(tmp_path):
    profile = Recorded(
        tmp_path, [LUAJIT, PROGRAMS / "compiled.lua"], "--record", "samples,jit,alloc"
    )
    assert profile.value("select sum(count) from deopts where function = 'flip'") >= 1
    made = "select sum(count) from allocations where function = 'wrap' and tier glob 'jit*'"
    assert profile.value(made) > 2500
    assert profile.named("mix", "total_cpu_ns") > 40e6
    assert profile.named("power", "total_cpu_ns") > 100e6


@pytest.mark.statistical(only_bounds=True)
def test_native_frames_lie_between_those_of_the_script(tmp_path):
    command = [LUA, PROGRAMS / "native.lua"]
    profile = Recorded(tmp_path, command, "--record", "samples,native,alloc", env=WORK)
    stack = profile.costliest_stack()
    order = ["outer", "inner", "work_varying_frame", "work_large_frame", "work_leaf"]
    assert in_order(stack, order), stack
    assert "(unwind failed)" not in stack
    assert profile.named("work_leaf", "self_cpu_ns") > 200e6
    block = "select count, bytes from allocations where type = '(malloc)' and bytes >= 3 << 20"
    assert profile.rows(block) == [(1, 3 << 20)]


@pytest.mark.statistical(only_bounds=True)
def test_a_stack_goes_on_through_compiled_code(tmp_path):
    profile = Recorded(tmp_path, [*PLANTED["luajit"], "time"], "--record", "samples,native")
    assert "heavy" in profile.costliest_stack()
    assert (profile.of("(unwind failed)", "total_cpu_ns") or 0) < 60e6


@pytest.mark.parametrize("page_bytes", [16 << 10, 64 << 10])
def test_an_embedded_lua_is_found_with_large_pages(tmp_path, page_bytes):
    (tmp_path / "work.lua").write_text("function work() return 1 end")
    host = [BUILD / "tests/lua/many_states_exported", "moved", "work.lua"]
    # Only the program gets them, since the emulator would refuse the command its mappings.
    pages = {"QEMU_SET_ENV": f"QEMU_PAGESIZE={page_bytes}"}
    profile = Recorded(tmp_path, host, "--record", "calls,alloc,live", env=pages)
    assert profile.named("work", "calls") == 60


def test_luacheck_gives_the_same_output_and_its_parser_is_seen(tmp_path):
    path = f"{SYSROOT}/usr/share/lua/5.1"
    libraries = {
        "LUA_PATH": f"{path}/?.lua;{path}/?/init.lua;;",
        "LUA_CPATH": f"{SYSROOT}/usr/lib/aarch64-linux-gnu/lua/5.4/?.so",
    }
    (tmp_path / "naïve code.lua").write_text("local unused = 'é'\n")
    command = [LUA, SYSROOT / "usr/bin/luacheck", "--no-color", "naïve code.lua"]
    plain = execute(*command, env=libraries, cwd=tmp_path, status=1)
    profile = Recorded(tmp_path, command, "--record", "samples,calls", env=libraries, status=1)
    assert "unused variable" in plain.stdout
    assert (profile.run.stdout, profile.run.stderr) == (plain.stdout, plain.stderr)
    assert profile.value("select sum(calls) from functions where file glob '*/parser.lua'") > 10


def test_threads_a_fork_and_an_exec_are_followed(tmp_path):
    command = [PYTHON, "-S", PROGRAMS / "family.py", LUA, PROGRAMS / "planted.lua", "count"]
    profile = Recorded(tmp_path, command, "--record", "calls")
    assert profile.run.stderr == ""
    assert profile.of("größe") == 3 * 100
    assert profile.named("fibonacci", "calls") == 1973
    assert profile.value("select count(*) from processes where ending in ('clean', 'exec')") == 3


def test_a_process_that_a_signal_ends_keeps_its_profile(tmp_path):
    program = "import os\ndef last(): os.kill(os.getpid(), 15)\nlast()"
    command = [PYTHON, "-S", "-c", program]
    profile = Recorded(tmp_path, command, "--record", "calls", status=-signal.SIGTERM)
    assert profile.of("last") == 1


def test_a_program_for_another_processor_runs_undisturbed_and_is_named(tmp_path):
    program = "import os; os.execv('/usr/bin/lua5.3', ['lua', '-e', 'print(1)'])"
    run = vmscope("run", "-o", tmp_path / "profile.vms", "--", PYTHON, "-S", "-c", program)
    assert run.stdout == "1\n"
    assert "LD_PRELOAD" not in run.stderr
    assert "built for another processor than aarch64" in run.stderr
