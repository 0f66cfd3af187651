import pytest
from harness import LUAS, Profile, record, vmscope

PROGRAM = """
local function leaf() end
local function branch() leaf() leaf() end
for _ = 1, 50 do branch() end
leaf()
"""
CALLS = "select function, count(*) from events where kind = 'call' group by 1 order by 1"


def traced(folder, *options):
    (folder / "main.lua").write_text(PROGRAM)
    return record(folder, [LUAS["5.4"], "main.lua"], "--record", "calls,trace", *options)


def test_events_agree_with_the_call_counts(tmp_path):
    profile = traced(tmp_path)
    assert ("leaf", 101) in profile.rows(CALLS)
    assert profile.rows(CALLS) == profile.rows(
        "select function, sum(calls) from functions where calls group by 1 order by 1"
    )


def test_events_follow_the_filters(tmp_path):
    result = vmscope("query", traced(tmp_path).path, CALLS, "--focus", "branch")
    assert result.stdout == "branch\t50\nleaf\t100\n"


def test_a_stretch_pairs_the_frames_that_are_open_at_its_ends(tmp_path):
    profile = traced(tmp_path)
    leaves = profile.rows("select time_ns from events where function = 'leaf' and kind = 'call'")
    (start,), (end,) = leaves[10], leaves[21]
    sql = "select kind, function from events"
    result = vmscope("query", profile.path, sql, "--from", f"{start}ns", "--to", f"{end}ns")
    kinds = [line.split("\t")[0] for line in result.stdout.splitlines()]
    assert result.stdout.count("call\tleaf") == 11
    assert (kinds[0], kinds[-1]) == ("reenter", "leave")
    pushes, pops = (sum(map(kinds.count, ks)) for ks in (("call", "reenter"), ("return", "leave")))
    assert pushes == pops


@pytest.mark.parametrize("options", [(), ("--trace-ring", "1M")])
def test_a_merged_profile_holds_the_events_of_each_input(tmp_path, options):
    profile = traced(tmp_path, *options)
    (tmp_path / "elsewhere").mkdir()
    twice = Profile(tmp_path / "elsewhere/twice.vms")
    vmscope("merge", "-o", twice.path, profile.path, profile.path)
    events = "select time_ns, kind, function, detail from events where thread = {}"
    assert len(profile.rows(events.format(0))) > 300
    for thread in (0, 1):
        assert twice.rows(events.format(thread)) == profile.rows(events.format(0))


def test_a_missing_ring_file_is_reported(tmp_path):
    profile = traced(tmp_path, "--trace-ring", "1M")
    (tmp_path / "elsewhere").mkdir()
    moved = Profile(profile.path.rename(tmp_path / "elsewhere/moved.vms"))
    assert moved.rows("select kind from events") == [("warning",)]
    merged = Profile(tmp_path / "merged.vms")
    vmscope("merge", "-o", merged.path, moved.path)
    assert ("trace rings that could not be read", 1) in merged.rows("select * from losses")
