"""What the manual says of other pages, of the product and of the benchmark is so."""

import re
import sys

import pytest
from harness import JAVAS, LUAJITS, LUAS, PYTHONS, RAKU, ROOT, RUBIES, execute, vmscope
from manual.pages import PAGES, anchors_of, links_of, table_after

COLUMNS = [
    LUAS["5.4"],
    LUAJITS["debian"],
    RUBIES["4.0"],
    PYTHONS["3.15"],
    RAKU,
    JAVAS["25"],
]


def local_links(path):
    for link in links_of(path):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield link, (path.parent / name).resolve() if name else path, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        link
        for link, target, anchor in local_links(PAGES[page])
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_every_page_can_be_reached_from_the_readme():
    reached = [PAGES["README.md"]]
    for path in reached:
        targets = {target for _, target, _ in local_links(path) if target.suffix == ".md"}
        reached += targets - set(reached)
    assert set(PAGES.values()) - set(reached) == set()


def test_the_manual_names_every_option():
    commands = [
        re.search(r"`(.*?)`", row[0])[1] for row in table_after("command.md", "The command")[1:]
    ]
    helps = " ".join(vmscope(command, "--help").stdout for command in commands)
    manual = " ".join(path.read_text() for page, path in PAGES.items() if page != "CHANGELOG.md")
    option = r"--[a-z][a-z-]+"
    assert set(re.findall(option, helps)) - set(re.findall(option, manual)) == set()


@pytest.mark.parametrize("column", range(len(COLUMNS)))
def test_the_table_of_runtimes_is_what_doctor_finds(column):
    _, *rows = table_after("README.md", "What each runtime can record")
    cells = {
        feature: row[1 + column]
        for row in rows
        for feature in re.findall(r"`(\w+)`", row[0].partition(":")[0])
        if ":" in row[0]
    }
    found = dict(re.findall(r"^  (.*): (.*)", vmscope("doctor", COLUMNS[column]).stdout, re.M))
    assert {name for name, cell in cells.items() if cell != "no"} == set(
        found["can record"].split(", ")
    )
    assert {name for name, cell in cells.items() if "**" in cell} == set(
        found["by default"].split(", ")
    )


def test_figures_and_chart_are_those_of_the_benchmark():
    """To mend a failure: PYTHONPATH=bench python3 -m cost.publish"""
    stale = (
        "from cost.publish import files\n"
        "for path, text in files().items(): print(path.name, path.read_text() == text)"
    )
    output = execute(sys.executable, "-c", stale, env={"PYTHONPATH": str(ROOT / "bench")}).stdout
    assert output == "README.md True\nperformance.md True\ncost.svg True\n"
