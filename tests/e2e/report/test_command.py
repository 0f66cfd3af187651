"""What `html`, `run --html` and `diff --html` write, and what they refuse."""

import os
import shutil

import pytest
from exports.crafted import MS, NATIVE, Function, Node, craft
from harness import LUAS, record, vmscope
from report.browsing import PROGRAMS, data_in, write_report


@pytest.fixture
def script(tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    shutil.copy(PROGRAMS / "tree.lua", folder)
    return folder / "tree.lua"


def run(script, *arguments, options=(), name="profile.vms"):
    command = [LUAS["5.4"], script.name, *arguments]
    return record(script.parent, command, "--record", "calls", *options, name=name)


def open_function(page, report, name):
    page.open(report, "functions").click("#functions a", name)


def test_run_writes_the_report_too(page, script):
    run(script, options=["--html", "out.html"])
    open_function(page, script.with_name("out.html"), "leaf")
    assert page.all_rows("callers", "function", "calls") in (
        [("left", 30), ("right", 10)],
        [("right", 10), ("left", 30)],
    )


def test_no_source_leaves_the_source_out_of_the_file(page, script):
    profile = run(script)
    assert "private remark" in data_in(write_report(profile))
    bare = write_report(profile, "--no-source", name="bare.html")
    assert "private remark" not in data_in(bare)
    open_function(page, bare, "right")
    assert "left out with --no-source" in page.text()


def test_source_saved_on_windows_reads_the_same(page, script):
    lines = script.read_text().splitlines()
    script.write_text("\r\n".join(lines) + "\r\n", encoding="utf-8-sig", newline="")
    open_function(page, write_report(run(script)), "right")
    assert page.texts("#source .text") == lines
    assert page.text(".chosen .text") == "local function right()"


def test_source_edited_after_the_run_is_left_out(page, script):
    profile = run(script)
    script.write_text("-- moved\n" + script.read_text())
    open_function(page, write_report(profile), "right")
    assert "changed since the program started" in page.text()
    assert not page.texts("#source")


def test_source_of_any_length_opens_at_the_line_that_the_metric_makes_hot(page, script):
    filler = "    -- a remark that makes the file long\n" * 30_000
    script.write_text(
        f"local function work()\n{filler}    for _ = 1, 500 do local _ = {{}} end\n{filler}"
        "    for _ = 1, 5 do local _ = ('x'):rep(100000) end\nend\nwork()\n"
    )
    profile = record(script.parent, [LUAS["5.4"], script.name], "--record", "calls,alloc")
    report, work = write_report(profile), profile.of("work", "id")
    for metric, line in ("allocs", 30_002), ("alloc-bytes", 60_003):
        page.open(report, f"functions?fn={work}&metric={metric}")
        assert page.each(".chosen [data-column=line]", "it.dataset.value") == [str(line)]
        box, chosen = page.each(".source, .chosen", "it.getBoundingClientRect().toJSON()")
        assert box["top"] < chosen["top"] < box["bottom"]
    page.scroll_to_top(".source")
    assert page.text("#source .text") == "local function work()"


def test_leak_with_no_timed_census_grows_as_in_the_terminal(page, tmp_path):
    program = "kept = {} for i = 1, 2000 do kept[i] = ('x'):rep(1000) .. i end"
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], "--record", "live")
    grown = page.open(write_report(profile), "memory").text("#grown")
    assert grown.startswith("+2.") and grown.endswith(" MB")
    assert f"grew by {grown[1:]}" in " ".join(profile.report("--view", "growth").split())


def test_diff_gives_the_verdict_and_says_how_the_recordings_differ(page, script):
    old = run(script, name="old.vms")
    command = [LUAS["5.4"], script.name]
    new = record(script.parent, command, "--record", "calls,alloc", name="new.vms")
    report = script.with_name("diff.html")
    said = vmscope("diff", old.path, new.path, "--metric", "calls", "--html", report).stdout
    assert page.open(report).text("#verdict strong") == said.strip() == "No change beyond noise."
    assert "new.vms was made with --record alloc" in page.text("#unlike")


def test_diff_lays_a_change_to_the_users_function_and_follows_a_rename(page, tmp_path):
    def version(name, helper, query_ms):
        orm = Function("query", "", 0, NATIVE)
        nodes = [Node(1, Function("main"), wall=500 * MS)]
        nodes += [Node(2, Function("list", line=10)), Node(3, orm, wall=query_ms * MS)]
        nodes += [Node(2, Function(helper, line=20), wall=400 * MS + query_ms)]
        return craft(tmp_path / name, nodes)

    old, new = version("old.vms", "tidy", 1000), version("new.vms", "clean", 3000)
    report = tmp_path / "diff.html"
    vmscope("diff", old, new, "--metric", "wall", "--thread", "main", "--html", report)
    assert "arose in list app.lua:10: +2.00 s" in page.open(report, "functions").text("#verdict")
    assert page.rows("totals", "function", "old", "new")[0] == ("list", 1000 * MS, 3000 * MS)
    assert ("clean", "within noise; was tidy") in page.rows("changes", "function", "verdict")
    assert page.text("#active code") == "--thread main"


def test_source_that_became_a_pipe_is_not_read(page, script):
    profile = run(script)
    script.unlink()
    os.mkfifo(script)
    open_function(page, write_report(profile), "right")
    assert "not readable" in page.text()


def test_filter_applies_to_the_page(page, script):
    page.open(write_report(run(script), "--focus", "right"), "flame?metric=calls")
    assert page.frames(1) == [("right", 20)]


def test_report_never_replaces_its_profile(script):
    profile = run(script)
    before = profile.path.read_bytes()
    assert "refusing" in vmscope("html", profile.path, "-o", profile.path, status=1).stderr
    assert profile.path.read_bytes() == before


def test_foreign_file_gives_an_error_and_no_page(script):
    page = script.with_suffix(".html")
    assert "tree.lua" in vmscope("html", script, "-o", page, status=1).stderr
    assert not page.exists()
    assert "-o is needed" in vmscope("html", script, status=2).stderr


def test_profile_that_was_cut_short_says_so(page, script):
    profile = run(script)
    profile.path.write_bytes(profile.path.read_bytes()[:-10])
    page.open(write_report(profile), "overview")
    assert "did not end cleanly" in page.text("#caveats")


def test_diff_lays_the_trees_over_each_other_though_lines_moved(page, script):
    old = run(script, name="old.vms")
    script.write_text("\n\n\n" + script.read_text().replace("   right()\n", ""))
    new = run(script, "2", name="new.vms")
    report = script.with_name("diff.html")
    vmscope("diff", old.path, new.path, "--metric", "calls", "--html", report)

    def is_red(name):
        return "--more" in page.find(f".frame[data-name={name}]").get_attribute("style")

    page.open(report)
    assert page.frames(2)[0] == ("left", 60)
    assert "right" not in dict(page.frames(2))
    assert is_red("left")
    page.click(".frame", "left")
    assert "40 → 60 +20 (+50.0%)" in page.text(".readout")

    page.open(report, "flame?widths=old")
    assert page.frames(2)[:2] == [("left", 40), ("right", 20)]
    assert not is_red("right")

    page.click("nav a", "Functions")
    assert sorted(page.rows("changes", "function", "old", "new")) == [
        ("leaf", 40, 50),
        ("right", 10, 0),
    ]
