import os
import pty
import resource
import signal
import subprocess

import pytest
from exports.consumers import FORMATS, READERS, export
from exports.crafted import CALLS, MS, Function, Node, craft
from harness import VMSCOPE, vmscope


@pytest.fixture
def profile(tmp_path):
    nodes = [Node(1, Function(f"f{n}"), wall=MS, allocs=1, bytes=9) for n in range(100)]
    return craft(tmp_path / "profile.vms", nodes)


@pytest.mark.parametrize("format", FORMATS)
def test_a_dash_writes_to_a_pipe(profile, tmp_path, format):
    command = [VMSCOPE, "export", profile, "--format", format, "-o", "-"]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    piped = tmp_path / "piped"
    piped.write_bytes(subprocess.check_output(command, env={"TMPDIR": scratch}, cwd=scratch))
    assert READERS[format](piped, "wall").own.total() == 100 * MS
    assert not os.listdir(scratch)


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_write_leaves_the_old_file_and_no_other(profile, tmp_path, format):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    output = tmp_path / f"profile.vms.{format}"
    export(profile, format)
    old = output.read_bytes()
    _, messages = export(profile, format, status=1, preexec_fn=limit_file_size)
    assert f"cannot write {output}" in messages
    assert output.read_bytes() == old
    assert sorted(tmp_path.iterdir()) == [profile, output]


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_is_not_a_profile_leaves_no_output(tmp_path, format):
    (tmp_path / "notes").write_text("hello")
    assert "notes" in export(tmp_path / "notes", format, status=1)[1]
    assert os.listdir(tmp_path) == ["notes"]


@pytest.mark.parametrize("format", FORMATS)
def test_the_input_is_never_overwritten(profile, tmp_path, format):
    before = profile.read_bytes()
    (tmp_path / "soft").symlink_to(profile)
    (tmp_path / "hard").hardlink_to(profile)
    for output in (profile, tmp_path / "soft", tmp_path / "hard"):
        result = vmscope("export", profile, "--format", format, "-o", output, status=1)
        assert "is an input" in result.stderr
    assert profile.read_bytes() == before


@pytest.mark.parametrize(
    "options, message",
    [
        (["--format", "folded"], "-o is needed"),
        (["-o", "out"], "--format is needed"),
        (["-o", "out", "--format", "svg"], "choose from pprof, otlp, speedscope"),
        (["-o", "out.folded", "--metric", "joy"], "unknown metric 'joy'"),
        (["-o", "out.pstats", "--metric", "allocs"], "holds only times"),
        (["-o", "out.db", "--metric", "cpu"], "takes no --metric"),
        (["-o", "out.folded", "--max-depth", "2"], "at least 3"),
    ],
)
def test_wrong_usage_is_explained(profile, tmp_path, options, message):
    assert message in vmscope("export", profile, *options, status=2, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == [profile.name]


def test_a_metric_that_was_not_recorded_is_refused_and_not_zero(tmp_path):
    profile = craft(tmp_path / "calls.vms", [Node(1, Function("f"), wall=MS)], features=CALLS)
    path, messages = export(profile, "folded", "--metric", "allocs", status=1)
    assert "it has calls, wall" in messages
    assert not path.exists()


def test_estimates_are_said_to_be_estimates(tmp_path):
    nodes = [Node(1, Function("f"), allocs=9, bytes=900)]
    profile = craft(tmp_path / "sampled.vms", nodes, alloc_rate=100)
    path, messages = export(profile, "speedscope", "--metric", "alloc-bytes")
    assert "estimates" in messages
    assert "estimated allocated bytes" in path.read_text()


def test_the_output_name_can_choose_the_format(profile, tmp_path):
    vmscope("export", profile, "-o", tmp_path / "out.pb.gz")
    assert (tmp_path / "out.pb.gz").read_bytes() == export(profile, "pprof")[0].read_bytes()


def test_binary_formats_are_kept_off_a_terminal(profile):
    ours, theirs = pty.openpty()
    command = [VMSCOPE, "export", profile, "--format", "pprof", "-o", "-"]
    result = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 2 and b"terminal" in result.stderr
