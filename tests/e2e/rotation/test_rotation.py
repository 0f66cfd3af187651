"""--rotate, --keep and --label. The recordings mostly wait, so they are all made at once."""

import os
import re
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from attaching import running, wait_until
from harness import LUAJITS, LUAS, PYTHONS, RAKU, RUBIES, VMSCOPE, Profile, record, vmscope
from java_programs import java_command

PROGRAMS = Path(__file__).parent / "programs"
SHIFTS = PROGRAMS / "shifts.py"
PYTHON = PYTHONS["3.11"]
NAME = re.compile(r"vmscope-\d{8}T\d{6}Z-[0-9a-f]{16}\.vms")
STRANGER = "vmscope-19990101T000000Z-0123456789abcdef.vms"

# Each has the name by which the profile knows the function `old`.
LOADERS = {
    "python": ([PYTHON, PROGRAMS / "loads.py"], "old"),
    "lua": ([LUAS["5.4"], PROGRAMS / "loads.lua"], "old"),
    "luajit": ([LUAJITS["debian"], PROGRAMS / "loads.lua"], "old"),
    "ruby": ([RUBIES["3.1"], PROGRAMS / "loads.rb"], "Object#old"),
    "raku": ([RAKU, PROGRAMS / "loads.raku"], "old"),
    "java": (None, "Loads.old"),
}
# An id that nothing renews is given to another function after this many files.
FILES_UNTIL_REUSE = 5


def files_in(folder):
    return [Profile(path) for path in sorted(folder.glob("vmscope-2*"))]


def rotate(folder, *words, **options):
    return vmscope("run", "--rotate", "1", "-o", folder, *words, **options)


def counted(folder):
    options = ["--record", "calls,live", "--label", "env=test", "--label", "env=a=b c"]
    return rotate(folder, *options, "--", PYTHON, SHIFTS, folder, 3, umask=0o027)


def sampled(folder):
    return rotate(folder, "--", PYTHON, SHIFTS, folder, 3)


def pruned(folder):
    folder.mkdir()
    (folder / STRANGER).write_text("not of this run")
    return rotate(folder, "--keep", "2", "--", PYTHON, SHIFTS, folder, 4)


def outlived(folder):
    return rotate(folder, "--", "sh", "-c", f"{PYTHON} {SHIFTS} {folder} 2 & exit 7", status=7)


def await_more_files(folder, more=3):
    count = len(files_in(folder))
    wait_until(lambda: len(files_in(folder)) >= count + more, "there are more files")


def loading(folder):
    command = LOADERS[folder.name][0] or java_command("17", "Loads")
    with running(VMSCOPE, "run", "-q", "--rotate", "1", "-o", folder, "--", *command) as program:
        for number in range(FILES_UNTIL_REUSE + 2):
            await_more_files(folder, 1)
            program.ask(f"new_{number}")
        program.ask("old")
        await_more_files(folder)
        program.ask("")
        return program.process.wait()


def attached(folder):
    script = "import time\ndef nap(): time.sleep(0.01)\nprint(flush=True)\nwhile True: nap()"
    with running(PYTHON, "-c", script) as program:
        words = [VMSCOPE, "attach", str(program.pid), "-q", "--rotate", "1", "-o", folder]
        with subprocess.Popen([*words, "--label", "how=attach"]) as command:
            try:
                await_more_files(folder)
            finally:
                command.terminate()
        return command.returncode


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("rotation")
    makers = {each.__name__: each for each in (counted, sampled, pruned, outlived, attached)}
    makers |= dict.fromkeys(LOADERS, loading)
    with ThreadPoolExecutor(len(makers)) as pool:
        made = {name: pool.submit(make, root / name) for name, make in makers.items()}
    return lambda name: (root / name, made[name].result())


def waiter_in(name):
    return LOADERS[name][1] if name in LOADERS else "nap"


def assert_opens_alone(file):
    assert file.rows("select * from losses") == []
    assert file.rows("select function from functions where function in ('(lost)', '')") == []


def test_each_call_is_in_exactly_one_file(runs):
    folder, run = runs("counted")
    steps = [int(line.split()[1]) for line in run.stdout.splitlines()]
    calls = [file.of("step") or 0 for file in files_in(folder)]
    assert len(steps) == 2
    assert sum(calls) == sum(steps)
    assert sum(map(bool, calls)) >= 2


def test_live_objects_keep_the_origin_of_a_thread_that_has_ended(runs):
    folder, run = runs("counted")
    last = files_in(folder)[-1]
    assert_opens_alone(last)
    held = "select max(count) from live where function like '%genexpr%'"
    assert last.value(held) == 500


def test_every_file_has_the_labels_and_the_mode_of_the_umask(runs):
    folder, run = runs("counted")
    assert all(NAME.fullmatch(name) for name in os.listdir(folder))
    assert f"vmscope report {folder}" in " ".join(run.stderr.split())
    for file in files_in(folder):
        labels = file.rows("select distinct key, value from meta where key like 'label.%'")
        assert labels == [("label.env", "a=b c")]
        assert stat.S_IMODE(file.path.stat().st_mode) == 0o640


def test_sampled_time_adds_up_across_files_in_each_process(runs):
    folder, run = runs("sampled")
    files = files_in(folder)
    for pid in (line.split()[0] for line in run.stdout.splitlines()):
        # On a busy machine, a thread begins well after its process's recording.
        own = f"from threads t join processes p on p.id = t.process where pid = {pid}"
        own += " and t.name = 'MainThread'"
        main = f"(select t.id {own})"
        spans = [
            file.rows(f"select p.start_ns + p.duration_ns - t.start_ns {own}") for file in files
        ]
        times = [
            file.value(f"select total(self_ns) from nodes where thread in {main}") for file in files
        ]
        assert sum(map(len, spans)) >= 2
        assert sum(times) == pytest.approx(sum(span[0][0] for span in spans if span), rel=0.03)
    for file in files:
        assert_opens_alone(file)


def test_keep_deletes_only_what_this_run_wrote(runs):
    folder, _ = runs("pruned")
    assert len(files_in(folder)) == 2
    assert (folder / STRANGER).read_text() == "not of this run"
    assert len(os.listdir(folder)) == 3


def test_processes_that_outlive_the_command_are_still_rotated(runs):
    folder, run = runs("outlived")
    assert "vmscope stays" in run.stderr
    assert len(run.stdout.splitlines()) == 2
    assert len(files_in(folder)) >= 2


@pytest.mark.parametrize("name", [*LOADERS, "attached"])
def test_a_later_file_names_a_function_that_was_entered_before_it(runs, name):
    folder, status = runs(name)
    assert status == 0
    file = files_in(folder)[-2]
    assert_opens_alone(file)
    assert file.of(waiter_in(name), "total_ns") > 0


@pytest.mark.parametrize("name", [*LOADERS, "attached"])
def test_the_folder_of_each_runtime_is_one_process_and_the_sum_of_its_files(runs, name):
    folder, _ = runs(name)
    whole, waiter = Profile(folder), waiter_in(name)
    assert_opens_alone(whole)
    assert whole.value("select count(*) from processes") == 1
    parts = [file.of(waiter, "total_ns") or 0 for file in files_in(folder)]
    assert whole.of(waiter, "total_ns") == pytest.approx(sum(parts), rel=1e-6)


def test_labels_need_no_rotation(tmp_path):
    profile = record(tmp_path, [LUAS["5.4"], "-e", ""], "--label", "a.b=1", "--label", "c=two")
    labels = profile.rows("select key, value from meta where key like 'label.%' order by key")
    assert labels == [("label.a.b", 1), ("label.c", "two")]


def test_a_run_that_records_nothing_leaves_nothing(tmp_path):
    assert "never started" in rotate(tmp_path / "new", "--", "true").stderr
    refused = rotate(tmp_path / "new", "--record", "jit", "--", LUAS["5.4"], "-e", "", status=2)
    assert "cannot record jit" in refused.stderr
    rotate(tmp_path / "new", "--", "./missing", status=127)
    assert os.listdir(tmp_path) == []
