"""Zoom, search, keys, themes and the address, on a call tree with known counts."""

import os
import shutil

import pytest
from exports.crafted import MS, Function, Node, craft
from harness import LUAS, VMSCOPE, Profile, execute, record
from report import chromium
from report.browsing import PROGRAMS, write_report
from selenium.webdriver import Keys


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    # Search matches files too, so the program goes by a name with no folder in it.
    folder = tmp_path_factory.mktemp("tree")
    shutil.copy(PROGRAMS / "tree.lua", folder)
    return write_report(record(folder, [LUAS["5.4"], "tree.lua"], "--record", "calls"))


def width_of(page, name):
    return page.find(f".frame[data-name={name}]").size["width"] / page.find(".flame").size["width"]


def test_click_zooms_and_back_undoes_it(page, report):
    page.open(report, "flame?metric=calls")
    assert page.frames(2)[:2] == [("left", 40), ("right", 20)]
    page.click(".frame", "right")
    assert page.frames(2) == [("right", 20)]
    assert width_of(page, "leaf") == pytest.approx(0.5, abs=0.01)
    page.back()
    assert page.frames(2)[:2] == [("left", 40), ("right", 20)]


def test_address_restores_the_view(page, report):
    page.open(report, "flame")
    page.choose("metric", "calls")
    page.click(".switch button", "Inverted")
    page.click(".frame", "leaf")
    chromium.load(page.driver, report, page.address[1:])
    assert width_of(page, "leaf") == 1
    assert page.frames(2) == [("left", 30), ("right", 10)]


@pytest.mark.parametrize(
    "view", ["nonsense", "flame?zoom=9.x&metric=no&thread=7", "functions?fn=x"]
)
def test_address_that_names_nothing_shows_the_nearest_view(page, report, view):
    page.open(report, view)
    assert page.texts("#hottest, #functions, .frame")


def test_run_that_is_too_short_to_time_is_ranked_by_calls(page, tmp_path):
    nodes = [Node(1, Function("rare")), Node(1, Function("frequent"), calls=9)]
    report = write_report(Profile(craft(tmp_path / "short.vms", nodes)))
    for view in "overview", "overview?thread=0":
        ranked = page.open(report, view).rows("hottest", "function", "calls")
        assert ranked == [("frequent", 9), ("rare", 1)]


def test_search_marks_frames_and_counts_each_stack_once(page, report):
    page.open(report, "flame?metric=calls")
    page.press("/", *"LE")
    assert sorted(page.each(".matched", "it.dataset.name")) == ["leaf", "leaf", "left"]
    assert page.find(".matches").get_attribute("data-value") == "50"
    page.press(Keys.ESCAPE)
    assert page.each("input[type=search]", "it.value") == [""]
    assert not page.texts(".matched") and "search" not in page.address


def test_search_matches_what_is_shown_and_whole_line_numbers(page, server_report):
    def found(search):
        page.open(server_report, f"functions?search={search}")
        return sorted(page.texts("#functions td.words"))

    assert found("base.rb:1") == ["render views/base.rb:1"]
    assert found("base.rb:10") == ["list orders/base.rb:10", "query orm/base.rb:10"]
    assert found("gems") == []
    page.open(server_report, "functions").click("#functions a", "render")
    page.click("main a", "Find in the flame graph")
    assert set(page.each(".matched", "it.dataset.name")) == {"render"}


def test_back_undoes_one_change_and_tabs_keep_their_state(page, report):
    page.open(report, "flame")
    page.choose("metric", "calls")
    page.click(".switch button", "Inverted")
    page.press("/", *"leaf")
    searched = page.address
    page.click("nav a", "Functions")
    page.click("nav a", "Flame graph")
    assert page.address == searched
    addresses = [page.back() or page.address for _ in range(5)]
    assert addresses[2:] == ["#flame?metric=calls&view=inverted", "#flame?metric=calls", "#flame"]


def test_zoom_keeps_the_frame_in_place_and_marks_hidden_callers(page, tmp_path):
    nodes = [Node(depth, Function(f"f{depth}"), wall=MS) for depth in range(1, 140)]
    page.open(write_report(Profile(craft(tmp_path / "deep.vms", nodes))), "flame")
    for name, marks in ("f60", []), ("f120", ["… 20 callers not shown …"]):
        frame = f".frame[data-name={name}]"
        page.script("arguments[0].scrollIntoView({block: 'center'})", page.find(frame))
        before = page.each(frame, "it.getBoundingClientRect().top")
        page.click(frame)
        assert page.each(frame, "it.getBoundingClientRect().top") == pytest.approx(before, abs=2)
        assert page.texts(".gap") == marks


def test_keys_change_page_and_walk_the_flame_graph(page, report):
    page.open(report, "overview?metric=calls").press("2")
    page.find(".flame").send_keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.text(".readout a") == "right"
    page.press(Keys.ENTER)
    assert width_of(page, "right") == 1
    page.press(Keys.ESCAPE)
    assert width_of(page, "right") < 0.5


def test_heading_sorts_and_then_reverses(page, report):
    page.open(report, "functions?search=tree.lua")
    page.click("th button", "Calls")
    assert page.rows("functions", "calls") == [(40,), (10,), (10,), (1,)]
    page.click("th button", "Calls")
    assert page.rows("functions", "calls") == [(1,), (10,), (10,), (40,)]
    assert "functions-sort=-calls" in page.address


def test_theme_follows_the_system_until_it_is_toggled(page, report):
    def is_dark():
        colour = page.find("body").value_of_css_property("background-color")
        return int(colour.removeprefix("rgba(").split(",")[0]) < 128

    for scheme in "dark", "light":
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        chromium.load(page.driver, report)
        assert is_dark() == (scheme == "dark")
    page.press("t")
    assert is_dark()


def test_page_without_data_says_what_records_it(page, report):
    page.open(report, "collections")
    assert page.text(".command").startswith("vmscope run --record calls,gc -- ")
    page.open(report, "locks")
    assert "--record locks, which this runtime cannot give" in page.text()


def test_suggested_command_works_when_pasted(page, tmp_path):
    program = f"local two  =  'spaces'\n--{'long ' * 200}\nfor _ = 1, 9 do local _ = {{}} end"
    profile = record(tmp_path, [LUAS["5.4"], "-e", program], "--record", "calls")
    [command] = page.open(write_report(profile), "memory").each(".command", "it.innerText")
    execute(
        "sh", "-c", command, cwd=tmp_path, env={"PATH": f"{VMSCOPE.parent}:{os.environ['PATH']}"}
    )
    again = Profile(tmp_path / "vmscope.vms")
    assert again.value("select sum(count) from allocations where site_line = 3") == 9


def test_thread_never_has_more_than_the_whole(page, tmp_path):
    nodes = [Node(1, Function("f"), calls=1000, wall=100 * MS)]
    profile = Profile(craft(tmp_path / "costly.vms", nodes, call_ps=10**7))
    page.open(write_report(profile), "functions?fn=0")
    assert 0 < page.figures("stat")["Total wall time"] < 100 * MS


def test_no_view_requests_anything_or_overflows_a_phone(page, report):
    page.open(report, "overview")
    screen = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        for view in page.each("nav a, #hottest tr:first-child a", "it.hash"):
            page.open(report, view)
            assert page.each("html", "it.scrollWidth - it.clientWidth")[0] <= 0, view
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert page.script("return performance.getEntriesByType('resource')") == []
