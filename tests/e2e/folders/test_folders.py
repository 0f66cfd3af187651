import os
import time

import pytest
from folders.rotated import MINUTE, SECOND, moment, name_of, write_minute
from harness import vmscope

START = moment("2020-03-01 03:08")
DAY = 24 * 60 * MINUTE
MINUTES = [("parse", 100), ("parse", 900), ("backup", 300), ("render", 200)]
PARIS = "CET-1CEST,M3.5.0,M10.5.0/3"
TIMES = "select function, self_ns from functions where self_ns > 0 order by 1"


def run(*arguments, zone="UTC", status=0):
    return vmscope(*arguments, env={"TZ": zone}, status=status)


def rows(folder, sql, *options, zone="UTC"):
    lines = run("query", folder, sql, *options, zone=zone).stdout.splitlines()
    return [tuple(int(f) if f.isdigit() else f for f in line.split("\t")) for line in lines]


def elapsed(folder, *options):
    return rows(folder, "select value from meta where key = 'elapsed_ns'", *options)[0][0]


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "profiles"
    folder.mkdir()
    return [write_minute(folder, START + n * MINUTE, n, *each) for n, each in enumerate(MINUTES)]


@pytest.fixture
def folder(files):
    return files[0].parent


def test_a_process_that_spans_files_is_one_process(folder):
    assert rows(folder, "select pid, duration_ns, cpu_ns, ending from processes") == [
        (41, 4 * MINUTE, 4 * MINUTE, "clean")
    ]
    assert rows(folder, "select name, start_ns from threads") == [("main", 0)]
    assert rows(folder, TIMES) == [("backup", MINUTE), ("parse", 2 * MINUTE), ("render", MINUTE)]
    assert rows(folder, "select count(*) from notes") == [(1,)]
    assert rows(folder, "select seq, start_ns from gcs") == [
        (n + 1, n * MINUTE + SECOND) for n in range(4)
    ]


def test_it_has_one_peak_and_its_live_objects_are_not_summed(folder):
    censuses = "select reason, bytes from censuses"
    timers = [("timer", size) for size in (1, 2, 3, 4)]
    assert rows(folder, censuses) == [timers[0], ("peak", 900), *timers[1:]]
    assert rows(folder, censuses, "--from", "03:10") == [("peak", 300), *timers[2:]]
    assert rows(folder, "select sum(bytes) from holders") == [(4,)]
    assert "900 kB resident\n" in run("report", folder).stdout
    assert "grew by 1 B" in run("report", folder, "-v", "growth", "--from", "03:10").stdout


@pytest.mark.parametrize(
    "start, end, zone",
    [
        ("03:10", "03:11", "UTC"),
        ("22:10", "22:11:00", "EST5"),
        ("2020-03-01 03:10", "3:11", "UTC"),
        ("2020-03-01T03:10:00Z", "03:11 UTC", "EST5"),
        ("08:40 +05:30", "2020-03-01 12:11 Asia/Tokyo", "UTC"),
        ("2m", "180", "UTC"),
    ],
)
def test_a_stretch_is_chosen_by_the_clock(folder, start, end, zone):
    assert rows(folder, TIMES, "--from", start, "--to", end, zone=zone) == [("backup", MINUTE)]


def test_a_stretch_may_cut_files_and_pass_midnight(folder):
    stretch = "--from", "23:59:45", "--to", "00:00:30"
    assert rows(folder, TIMES, *stretch, zone="XXX3:10") == [
        ("backup", 30 * SECOND),
        ("parse", 15 * SECOND),
    ]


@pytest.mark.parametrize(
    "first_minute, start, end, shown",
    [
        # In Paris, 02:00 to 03:00 came twice on this day. The folder ends before the second time.
        ("2020-10-25 00:28", "02:29", "02:31", "02:29:00 to 02:31:00 CEST"),
        ("2020-10-25 01:28", "02:29", "02:31", "02:29:00 to 02:31:00 CET"),
        ("2020-10-25 00:58", "02:59", "02:01", "02:59:00 CEST to 02:01:00 CET"),
        # And here it never came.
        ("2020-03-29 00:58", "01:59", "03:01", "01:59:00 CET to 03:01:00 CEST"),
    ],
)
def test_clock_times_follow_summer_time(tmp_path, first_minute, start, end, shown):
    for n, each in enumerate(MINUTES):
        write_minute(tmp_path, moment(first_minute) + n * MINUTE, n, *each)
    stretch = "--from", start, "--to", end
    assert rows(tmp_path, TIMES, *stretch, zone=PARIS) == [("backup", MINUTE), ("parse", MINUTE)]
    assert shown in " ".join(run("report", tmp_path, *stretch, zone=PARIS).stdout.split())


def test_a_child_that_turns_to_a_file_first_keeps_its_parent(folder):
    write_minute(folder, START + 3 * MINUTE, 3, "work", is_child=True)
    family = rows(folder, "select pid, parent from processes", "--from", "03:11")
    assert family == [(41, "NULL"), (90, 0)]


def test_one_file_takes_clock_times_too(files):
    assert rows(files[2], TIMES, "--to", "03:10:20") == [("backup", 20 * SECOND)]


def test_the_summary_names_the_stretch_and_the_labels(folder):
    result = run("report", folder, "--from", "03:09", "--to", "03:11")
    assert "from 2020-03-01 03:09:00 to 03:11:00 UTC" in " ".join(result.stdout.split())
    assert "Labels: env=prod\n" in result.stdout
    assert result.stderr == ""
    assert rows(folder, "select * from labels") == [(0, "env", "prod")]


def test_pages_and_exports_take_a_folder(folder):
    stretch = "--from", "03:10", "--to", "03:11", "-o", "-"
    assert run("export", folder, "-f", "folded", *stretch).stdout == f"backup {MINUTE}\n"
    assert run("html", folder, *stretch).stdout.lower().startswith("<!doctype html>")


def test_files_outside_the_stretch_are_not_read(folder, files):
    files[0].write_text("junk")
    ended = folder / name_of(START - DAY, run=2)
    ended.write_text("junk")
    os.utime(ended, ns=(START - DAY + MINUTE,) * 2)
    (folder / name_of(START + DAY)).write_text("junk")
    assert run("report", folder, "--from", "2020-03-01 03:10", "--to", "03:11").stderr == ""
    assert run("report", folder).stderr.count("is not a vmscope profile") == 3


def test_a_gap_is_told_and_is_no_elapsed_time(folder, files):
    files[1].unlink()
    write_minute(folder, START + 10 * MINUTE, 0, "restarted", run=2)
    errors = run("report", folder).stderr
    assert "No profile covers 2020-03-01 03:09:00 to 03:10:00 UTC." in errors
    assert "No profile covers 2020-03-01 03:12:00 to 03:18:00 UTC." in errors
    assert elapsed(folder) == 4 * MINUTE
    assert elapsed(folder, "--process", "41") == 3 * MINUTE
    assert rows(folder, "select pid, start_ns from processes") == [(41, 0), (42, 10 * MINUTE)]
    [line] = run("report", folder, "--from", "03:13", "--to", "03:14", status=1).stderr.splitlines()
    assert "holds nothing from 2020-03-01 03:13:00" in line
    assert "runs from 2020-03-01 03:08:00 to 03:19:00 UTC" in line


def test_damaged_and_foreign_files_are_named_and_the_rest_is_read(folder, files):
    files[1].write_bytes(files[1].read_bytes()[:-5])
    (folder / "copy.vms").write_bytes(files[0].read_bytes())
    (folder / ".vmscope-1.spool").write_text("not for readers")
    os.mkfifo(folder / name_of(START, run=3))
    errors = run("report", folder).stderr
    assert f"{files[1]} is cut short" in errors
    assert "has 1 more, such as copy.vms" in errors
    assert "is not a file" in errors
    assert ("parse", 2 * MINUTE) in rows(folder, TIMES)


@pytest.mark.parametrize("text", ["25:00", "2020-02-30", "03:10 Mars/Base", "noon", "UTC", ""])
def test_a_time_that_is_none_is_wrong_usage(folder, text):
    assert "such as 03:10" in run("report", folder, "--from", text, status=2).stderr


def test_diff_compares_a_stretch_with_the_one_before(folder):
    result = run("diff", folder, "--from", "03:10", "--to", "03:11", "--metric", "cpu")
    assert result.stdout.startswith(
        "Old: 2020-03-01 03:09:00 to 03:10:00 UTC\nNew: 2020-03-01 03:10"
    )
    assert "backup" in result.stdout and "render" not in result.stdout
    assert "hold 60.0 s and 180.0 s" in run("diff", folder, "--from", "03:09").stderr
    overlap = run("diff", folder, "--from", "03:10", "--baseline", "03:09", status=2)
    assert "overlaps" in overlap.stderr


def test_diff_compares_with_the_same_time_yesterday(tmp_path):
    now = time.time_ns() // MINUTE * MINUTE
    # A zone in which it is about noon, so that the day cannot end during the test.
    zone = f"XXX{time.gmtime().tm_hour - 12}"
    write_minute(tmp_path, now - DAY - 5 * MINUTE, 0, "before")
    write_minute(tmp_path, now - 5 * MINUTE, 0, "after", run=2)
    assert rows(tmp_path, TIMES, "--from", "yesterday", "--to", "today", zone=zone) == [
        ("before", MINUTE)
    ]
    for start in "today", "1h ago":
        text = run("diff", tmp_path, "--from", start, "--baseline", "yesterday", zone=zone).stdout
        changes = {(row[0], row.split()[-1]) for row in text.splitlines() if "before.lua" in row}
        assert changes == {("-", "gone")}
        assert "after.lua" in text
