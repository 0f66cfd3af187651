"""How MoarVM comes to be recorded, and what the command says where it cannot be."""

import re

from attaching import running
from cli.entry import install
from harness import PYTHONS, RAKU, execute, record, vmscope

WORK = "sub work($n) { $n + 1 }; my $n = 0; $n = work($n) for ^25; say $n"
WAITS = [RAKU, "-e", "say 'ready'; $*OUT.flush; say get"]


def test_raku_is_recorded_behind_a_wrapper_that_replaces_the_preloads(tmp_path):
    command = ["env", "LD_PRELOAD=", RAKU, "-e", WORK]
    profile = record(tmp_path, command, "--quiet", "--record=calls")
    assert (profile.run.stdout, profile.run.stderr) == ("25\n", "")
    assert profile.of("work") == 25


def test_a_moarvm_with_no_adapter_runs_and_is_told_how_to_get_one(tmp_path):
    command, home = install(tmp_path), {"XDG_DATA_HOME": str(tmp_path)}
    result = execute(command, "run", "--", RAKU, "-e", WORK, cwd=tmp_path, env=home)
    assert result.stdout == "25\n"
    advice = r"no adapter for MoarVM 20\d\d\.\d\d\. Build one with: vmscope build-adapter /\S+/raku"
    assert re.search(advice, result.stderr)
    text = execute(command, "doctor", RAKU, env=home, status=1).stdout
    assert text.endswith(f"build one with: vmscope build-adapter {RAKU}\n")


def test_attach_and_dump_say_that_they_cannot(tmp_path):
    with running(*WAITS) as program:
        refusal = vmscope("attach", program.pid, cwd=tmp_path, status=1).stderr
        assert "MoarVM can only be recorded from its start" in refusal
        assert "cannot read the MoarVM" in vmscope("dump", program.pid, status=1).stderr
        assert program.ask("on") == "on"


def test_dump_still_succeeds_for_a_parent_that_it_can_read():
    source = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    with running(PYTHONS["3.11"], "-c", source, *WAITS) as program:
        result = vmscope("dump", program.pid)
        assert "subprocess.py" in result.stdout and "cannot read the MoarVM" in result.stderr


def test_doctor_finds_raku_on_the_path(tmp_path):
    (tmp_path / "raku").symlink_to(RAKU)
    text = vmscope("doctor", env={"PATH": str(tmp_path)}).stdout
    assert re.match(r"\S+/raku: .*MoarVM.*\n  can record: calls", text)
