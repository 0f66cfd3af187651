"""Huge profiles and awkward names."""

import pytest
from harness import BUILD, LUAS, PYTHONS, Profile, execute, record, vmscope
from report.browsing import PROGRAMS, write_report


def record_extreme(folder, shape):
    profile = record(folder, [LUAS["5.4"], PROGRAMS / "extremes.lua", shape], "--record", "calls")
    return profile, profile.value("select sum(calls) from functions")


def visit_every_page(page, report):
    for view in page.open(report, "overview").each("nav a, #hottest tr:first-child a", "it.hash"):
        assert page.open(report, view).text(), view
        yield view


def test_very_deep_stack_is_cut_at_a_stated_depth_and_keeps_its_weight(page, tmp_path):
    profile, calls = record_extreme(tmp_path, "deep")
    report = write_report(profile)
    assert len(list(visit_every_page(page, report))) > 9

    page.open(report, "flame?metric=calls")
    assert page.frames(0) == [("all", calls)]
    assert page.frames(2) == [("descend", 100_000)]
    assert "zoom in on the last row" in page.text()
    assert "cut at a depth of 2000" in page.text("#omissions")

    path = profile.rows(
        "select function_id from nodes where total_ns is not null and depth between 1 and 2000"
        " and function_id in (select id from functions where kind = 'script') order by depth"
    )
    page.open(report, "flame?metric=calls&zoom=" + ".".join(str(each) for (each,) in path))
    assert page.texts(".frame")[-1] == "(left out)"
    assert page.each(".frame", "it.dataset.value")[-1] == str(100_000 - 1999)

    page.open(report, "flame?metric=calls&view=inverted")
    assert page.frames(1)[0] == ("descend", 100_000)

    vmscope("diff", profile.path, profile.path, "--html", tmp_path / "diff.html")
    assert page.open(tmp_path / "diff.html", "flame?metric=calls").frames(0) == [("all", calls)]


def test_very_many_functions_are_counted_though_not_all_listed(page, tmp_path):
    profile, calls = record_extreme(tmp_path, "wide")
    assert profile.value("select count(*) from functions") > 100_000
    report = write_report(profile)
    assert len(list(visit_every_page(page, report))) > 9
    assert page.open(report, "overview").figures("stat")["Calls"] == calls
    assert "of 105,0" in page.open(report, "functions").text("#omissions")
    page.open(report, "flame?metric=calls&view=inverted")
    assert page.frames(0) == [("all", calls)]
    assert page.frames(1)[-1][0] == "(left out)"


@pytest.mark.statistical(only_bounds=True)
def test_huge_profile_gives_a_small_page_that_says_what_it_left_out(page, tmp_path):
    profile = Profile(tmp_path / "huge.vms")
    execute(BUILD / "bench/trace/make_profile", 120_000, profile.path)
    report = write_report(profile)
    assert report.stat().st_size < 5_000_000

    page.open(report, "overview")
    assert "of 120,000 call paths" in page.text("#omissions")
    page.click("nav a", "Functions")
    assert page.rows("functions", "self")[:20] == profile.rows(
        "select self_ns from functions where kind = 'script' order by 1 desc limit 20"
    )
    page.click("nav a", "Flame graph")
    assert page.frames(1)[0] == pytest.approx(
        profile.rows(
            "select function, n.total_ns from nodes n join functions f on f.id = function_id"
            " where depth = 1 order by 2 desc limit 1"
        )[0]
    )


def test_awkward_names_stay_text_on_every_page(page, tmp_path):
    markup = "</script><!--<img src=x onerror=\"document.title='run'\">';"
    name, shown = markup + "\t\n\x1b[31m\udcff", markup + r"\t\n\x1b[31m"
    command = [PYTHONS["3.13"], PROGRAMS / "names.py", name]
    report = write_report(record(tmp_path, command, "--record", "calls,alloc,live,types"))

    for view in visit_every_page(page, report):
        assert page.texts("img") == [], view
        assert len(page.texts("script")) == 2
    # The timeline names a function only if a sample fell in it, but it always shows the command.
    assert "<img src=x onerror=" in page.open(report, "timeline").text()
    for name in "flame", "functions", "memory", "types":
        view = f"{name}?metric=allocs&search=onerror"
        assert shown in page.open(report, view).text(), view
    page.open(report, "functions?search=names.py").click("#functions a", "work")
    assert "# </script><img src=x" in page.text("#source")
    assert page.driver.title != "run"
