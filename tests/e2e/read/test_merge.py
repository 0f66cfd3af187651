import resource
import signal

import pytest
from harness import LUAS, Profile, record, vmscope

COUNTS = "select function, calls from functions where calls order by 1"


def merged(folder, *profiles):
    path = folder / "merged.vms"
    vmscope("merge", "-o", path, *(profile.path for profile in profiles))
    return Profile(path)


def test_a_profile_merged_with_itself_counts_twice(written, tmp_path):
    profile = written("full")
    twice = merged(tmp_path, profile, profile)
    assert twice.rows(COUNTS) == [(name, 2 * calls) for name, calls in profile.rows(COUNTS)]
    assert twice.rows("select id, parent from processes") == [(0, None), (1, 0), (2, None), (3, 2)]


def test_a_profile_joined_to_itself_with_cat_counts_once(written):
    profile = written("full")
    before = profile.rows(COUNTS)
    profile.path.write_bytes(profile.path.read_bytes() * 2)
    assert profile.rows(COUNTS) == before


@pytest.mark.statistical(only_bounds=True)
def test_a_real_recording_gets_smaller_and_keeps_its_results(tmp_path):
    program = "local function f() return {} end while os.clock() < 0.3 do f() end"
    profile = record(
        tmp_path, [LUAS["5.4"], "-e", program], "--record", "calls,alloc", "--flush", "0.05"
    )
    compacted = merged(tmp_path, profile)
    assert compacted.path.stat().st_size < profile.path.stat().st_size
    for sql in (COUNTS, "select * from timeline", "select sum(bytes) from allocations"):
        assert compacted.rows(sql) == profile.rows(sql)
    assert abs(compacted.of("f", "self_ns") - profile.of("f", "self_ns")) < 10_000


def test_merge_refuses_to_overwrite_an_input_by_any_name(written, tmp_path):
    path = written("full").path
    before = path.read_bytes()
    (tmp_path / "link.vms").symlink_to(path)
    for output in (path, tmp_path / "link.vms"):
        assert "is an input" in vmscope("merge", "-o", output, path, status=1).stderr
    assert path.read_bytes() == before


def test_a_bad_input_leaves_the_old_output_as_it_was(written, tmp_path):
    good, bad, output = written("full").path, tmp_path / "bad.vms", tmp_path / "out.vms"
    bad.write_text("text")
    output.write_bytes(good.read_bytes())
    result = vmscope("merge", "-o", output, good, bad, status=1)
    assert "bad.vms is not a vmscope profile" in result.stderr
    assert output.read_bytes() == good.read_bytes()
    assert set(tmp_path.iterdir()) == {good, bad, output}


def test_a_failed_write_leaves_no_file(written, tmp_path):
    def allow_small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    path = written("nodes", "5000").path
    output = tmp_path / "out.vms"
    result = vmscope("merge", "-o", output, path, status=1, preexec_fn=allow_small_files)
    assert "cannot write" in result.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_merge_needs_an_output(written):
    assert "-o OUT is missing" in vmscope("merge", written("full").path, status=2).stderr
