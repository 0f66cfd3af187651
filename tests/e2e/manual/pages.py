"""Reads the manual: its pages, and their headings, links and fenced blocks."""

import re
from dataclasses import dataclass

from harness import ROOT

PAGES = {path.name: path for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file_name(self):
        """A block is a whole file if its first line is a comment that holds only a name."""
        named = re.match(r"(?:#|--|/\*) ([\w.-]+\.\w+)(?: \*/)?\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        """A line of `sh` is a command unless it is indented. In `console`, it has a prompt."""
        if self.language == "console":
            return re.findall(r"^\$ (.*)", self.text, re.MULTILINE)
        return re.findall(r"^\S.*(?:\n +.*)*", self.text, re.MULTILINE)


def blocks_of(page):
    return [Block(*found) for found in FENCED.findall(PAGES[page].read_text())]


def prose_of(path):
    return FENCED.sub("", path.read_text())


def anchors_of(path):
    """They are made from the headings as GitHub does it."""
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(path):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(path)))


def table_after(page, heading):
    """The rows of the first table under a heading, each as a list of cells."""
    section = PAGES[page].read_text().split(f"# {heading}\n")[1]
    head, _, *rows = re.search(r"^(\|.*\n)+", section, re.MULTILINE)[0].splitlines()
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in (head, *rows)]
