"""Profiles of each format version, with the results that every later version must give."""

import pytest
from harness import ROOT, Profile, vmscope

FIXTURES = ROOT / "tests/e2e/fixtures"
# Format 1, as version 1.0.0 wrote it.
RUNTIMES = ("lua", "luajit", "ruby", "python")
COMPACTED = "merged"  # One run with sampled allocations, and one with the exact clock.
# Between them, these have each type of chunk that format 2 added.
FORMAT_2 = ("tasks", "holders", "native", "rotated", "packed")


def pinned(runtime):
    """Pairs of a query and its output. In the file, a query is a line that starts with `-- `."""
    sections = ("\n" + (FIXTURES / f"{runtime}.txt").read_text()).split("\n-- ")[1:]
    return [(sql, rows.splitlines()) for sql, _, rows in (s.partition("\n") for s in sections)]


@pytest.mark.parametrize("runtime", (*RUNTIMES, COMPACTED, *FORMAT_2))
def test_a_released_profile_gives_its_pinned_results(runtime):
    queries = pinned(runtime)
    assert len(queries) >= (10 if runtime in FORMAT_2 else 24)
    for sql, rows in queries:
        result = vmscope("query", FIXTURES / f"{runtime}.vms", sql)
        assert (result.stdout.splitlines(), result.stderr) == (rows, ""), sql


@pytest.mark.parametrize("runtime", (*RUNTIMES, COMPACTED, *FORMAT_2))
def test_a_released_profile_can_be_reported(runtime):
    assert "make_points" in Profile(FIXTURES / f"{runtime}.vms").report("--view", "flat")


def test_profiles_of_all_runtimes_merge_and_keep_their_own_figures(tmp_path):
    paths = [FIXTURES / f"{runtime}.vms" for runtime in RUNTIMES]
    merged = Profile(tmp_path / "all.vms")
    vmscope("merge", "-o", merged.path, *paths)
    for column in ("calls", "samples", "raw_self_ns"):
        sql = f"select total({column}) from functions"
        assert merged.value(sql) == sum(Profile(path).value(sql) for path in paths) > 0


def test_a_process_that_was_rotated_is_still_one_after_a_merge(tmp_path):
    rotated, merged = Profile(FIXTURES / "rotated.vms"), Profile(tmp_path / "merged.vms")
    vmscope("merge", "-o", merged.path, rotated.path)
    sql = "select count(*), (select sum(samples) from functions) from processes"
    [(processes, samples)] = merged.rows(sql)
    assert processes == 1 and [(processes, samples)] == rotated.rows(sql)
