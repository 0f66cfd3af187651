"""`vmscope run`: its options, its messages and its output file."""

import re
import subprocess

import pytest
from harness import LUAS, ROOT, VMSCOPE, Profile, record, vmscope

LUA = LUAS["5.4"]
WORK = [LUA, "-e", "function work() end for i = 1, 25 do work() end print('done')"]
CALLS = "--record=calls"


def test_the_summary_goes_to_standard_error_and_says_what_was_picked(tmp_path):
    result = vmscope("run", "--", *WORK, cwd=tmp_path)
    assert result.stdout == "done\n"
    assert re.search(r"Picked \w+", result.stderr)
    result = vmscope("run", CALLS, "--", *WORK, cwd=tmp_path)
    assert re.search(r"25 .* work", result.stderr)
    assert "Picked" not in result.stderr
    assert Profile(tmp_path / "vmscope.vms").of("work") == 25


def test_quiet_prints_nothing(tmp_path):
    assert record(tmp_path, WORK, "--quiet").run.stderr == ""


def test_options_after_the_command_are_the_commands(tmp_path):
    result = vmscope("run", "echo", "--quiet", "--", "-o", "x", cwd=tmp_path)
    assert result.stdout == "--quiet -- -o x\n"


def test_the_command_has_every_option_of_the_recorder():
    listing = (ROOT / "include/vmscope/options.h").read_text().split("*/")[0]
    names = re.findall(r"^ \*   ([\w-]+)(?:, ([\w-]+))?", listing, re.MULTILINE)
    assert len(names) > 15
    text = vmscope("run", "--help").stdout
    assert [name for pair in names for name in pair if name and f"--{name}" not in text] == []


def test_repeated_options_add_up(tmp_path):
    program = "function a() end function b() end function c() end a() b() c()"
    options = "--only a --only c --record calls --record alloc".split()
    profile = record(tmp_path, [LUA, "-e", program], *options)
    assert [profile.of(name) or 0 for name in "abc"] == [1, 0, 1]
    assert "Recorded: calls, alloc" in profile.run.stderr


def test_files_are_found_after_the_command_changes_directory(tmp_path):
    folder = tmp_path / "d\u00e9j\u00e0 vu"
    folder.mkdir()
    options = [CALLS, "-o", "\u00e9 1.vms", "--only", "work", "--filter-log", "log"]
    vmscope("run", *options, "--", "env", "--chdir=/", *WORK, cwd=folder, env={"LC_ALL": "C"})
    assert Profile(folder / "\u00e9 1.vms").of("work") == 25
    assert "work" in (folder / "log").read_text()


def test_a_run_replaces_the_last_one_unless_it_appends(tmp_path):
    record(tmp_path, WORK, CALLS)
    assert record(tmp_path, WORK, CALLS).of("work") == 25
    assert record(tmp_path, WORK, CALLS, "--append").of("work") == 50


def test_html_is_written_too(tmp_path):
    record(tmp_path, WORK, "--quiet", "--html", "page.html")
    assert (tmp_path / "page.html").read_text().lower().startswith("<!doctype html>")


def test_an_inner_run_has_its_own_options_and_the_users_start_up_code(tmp_path):
    inner = [VMSCOPE, "run", CALLS, "-o", "inner.vms", "--", *WORK]
    outer = record(tmp_path, inner, "--only", "nothing", env={"LUA_INIT": "print('init')"})
    assert outer.run.stdout == "init\ndone\n"
    assert Profile(tmp_path / "inner.vms").of("work") == 25


@pytest.mark.parametrize(
    "options, words",
    [
        ("--record calls,colours", "colours"),
        ("--rate fast", "fast"),
        ("--clock moon", "moon"),
        ("--signal NOPE", "NOPE"),
        ("--colour", "--colour"),
        ("--keep 2", "needs --rotate"),
        ("--rotate 0.5", "from 1 to 86400"),
        ("--rotate 1 --keep 0", "above 0"),
        ("--rotate 1 --append", "--append"),
        ("--rotate 1 --record trace", "trace"),
        ("--rotate 1 --html page.html", "--html"),
        ("--label 1st=x", "KEY=VALUE"),
        ("--label key", "KEY=VALUE"),
    ],
)
def test_a_wrong_option_stops_before_the_command_starts(tmp_path, options, words):
    result = vmscope("run", *options.split(), "--", "touch", "ran", cwd=tmp_path, status=2)
    assert words in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_no_command_is_wrong_usage():
    assert "no command to run" in vmscope("run", "--", status=2).stderr


def test_an_unsupported_feature_is_an_error_that_names_the_supported_ones(tmp_path):
    result = record(tmp_path, WORK, "--record", "locks", status=2).run
    assert re.search(r"locks.*calls, samples", result.stderr)
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_a_command_with_no_runtime_is_reported_and_keeps_its_status(tmp_path):
    result = record(tmp_path, ["sh", "-c", "exit 7"], "--quiet", status=7).run
    assert "'sh' never started a supported runtime" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "command, status, words",
    [
        (["no-such-command"], 127, "command not found"),
        (["/etc/passwd"], 126, "Permission denied"),
        (["true"], 0, "is as it was"),
    ],
)
def test_a_run_that_records_nothing_leaves_the_old_file(tmp_path, command, status, words):
    before = record(tmp_path, WORK).path.read_bytes()
    assert words in record(tmp_path, command, status=status).run.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"profile.vms": before}


@pytest.mark.parametrize(
    "options, words",
    [
        ("-o missing/p.vms", "cannot write missing/p.vms: No such file"),
        ("-o .", "regular file"),
        ("-o -", "regular file"),
        ("-o script.lua", "refusing to overwrite script.lua"),
        ("-o script.lua --append", "not a vmscope profile"),
        ("--filter-log vmscope.vms", "not a filter log"),
        ("--filter-log out --html out", "both name out"),
        ("--html missing/p.html", "cannot write missing/p.html"),
        ("--html script.lua", "refusing to overwrite script.lua"),
        ("--html vmscope.vms", "refusing to overwrite vmscope.vms"),
    ],
)
def test_an_unusable_output_stops_before_the_command_starts(tmp_path, options, words):
    (tmp_path / "script.lua").write_text("print('ran')")
    result = vmscope("run", *options.split(), "--", LUA, "script.lua", cwd=tmp_path, status=1)
    assert words in result.stderr
    assert result.stdout == ""
    assert [path.read_text() for path in tmp_path.iterdir()] == ["print('ran')"]


def test_a_process_that_outlives_the_command_still_records(tmp_path):
    script = 'exec 3<&0; (read go <&3; exec "$@") 2>/dev/null &'
    with subprocess.Popen(
        [VMSCOPE, "run", CALLS, "--", "sh", "-c", script, "sh", *WORK],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as run:
        assert b"still running" in run.stderr.read()
        assert run.communicate(b"go\n")[0] == b"done\n"
    assert Profile(tmp_path / "vmscope.vms").of("work") == 25


def test_a_ring_file_goes_with_the_profile_that_is_replaced(tmp_path):
    record(tmp_path, WORK, "--record", "trace", "--trace-ring", "1M")
    record(tmp_path, ["true"])
    assert len(list(tmp_path.glob("*.ring"))) == 1
    record(tmp_path, WORK)
    assert list(tmp_path.glob("*.ring")) == []
