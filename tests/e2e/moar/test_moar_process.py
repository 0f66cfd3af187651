"""The program behaves as it does unprofiled."""

import pytest
from harness import RAKU, execute, record, vmscope

MODES = ["samples,gc", "calls,alloc,live,gc,jit,locks"]


@pytest.fixture(scope="module")
def failure(once):
    return once("failure", lambda folder: execute(RAKU, "fails.raku", cwd=folder, status=1))


@pytest.mark.parametrize("features", MODES)
def test_output_warnings_and_backtrace_are_unchanged(folder, failure, features):
    profile = record(folder, [RAKU, "fails.raku"], "--quiet", "--record", features, status=1)
    assert "at fails.raku line 8" in failure.stderr
    assert (profile.run.stdout, profile.run.stderr) == (failure.stdout, failure.stderr)
    assert profile.value("select ending from processes") == "clean"


@pytest.mark.parametrize("options", [[], ["--full-cleanup"]])
def test_an_explicit_exit_keeps_its_status(folder, options):
    command = [RAKU, *options, "fails.raku", "--profile"]
    profile = record(folder, command, "--record", "calls,live", status=3)
    assert profile.run.stdout == "[--profile]\nended\n"
    assert profile.of("exit") >= 1


def test_precompiling_a_module_is_part_of_the_start(tmp_path):
    (tmp_path / "Greeter.rakumod").write_text("sub greet() is export {\n    say 'hello'\n}\n")
    command = [RAKU, "-I.", "-e", "use Greeter; await start greet"]
    profile = record(tmp_path, command, "--record", "calls")
    assert profile.run.stdout == "hello\n"
    assert list(tmp_path.glob(".precomp/*/*/*"))
    assert profile.value("select count(*) from processes") == 1
    assert "not recorded" not in profile.run.stderr.lower()
    file, calls = profile.rows("select file, calls from functions where function = 'greet'")[0]
    assert (file.rpartition("/")[2], calls) == ("Greeter.rakumod", 1)


def test_calls_are_refused_beside_the_vms_own_profiler(tmp_path):
    command = ["run", "--record", "calls", "--", RAKU, "--profile=x.sql", "-e", "say 1"]
    result = vmscope(*command, cwd=tmp_path, status=2)
    assert "calls" in result.stderr
    assert result.stdout == ""
