"""Fills the manual's figures and draws its chart, from results.tsv.

To do that without measuring: PYTHONPATH=bench python3 -m cost.publish
"""

import re
import textwrap
from pathlib import Path

from cost import chart
from cost import results as names
from cost.results import Result, load
from measure import ROOT, ROUNDS_FOR_AN_INTERVAL

# A page has each generated part between two comments, the first of which names it.
PART = re.compile(r"(<!-- bench/cost: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def cell(result: Result | None) -> str:
    if result is None:
        return ""
    if result.figure == names.PLAIN:
        return f"{result.median:.2f}"
    few = "†" if result.rounds < ROUNDS_FOR_AN_INTERVAL else ""
    return f"{result.median:.2f} ({result.low:.2f} to {result.high:.2f}){few}"


def table(results: list[Result], runtime: str) -> str:
    own = {(r.program, r.figure): r for r in results if r.runtime == runtime}
    real = [key for key in own if key[0] != names.EMPTY_PROGRAM]
    programs = list(dict.fromkeys(program for program, _ in real))
    rows = [["", *programs], ["---"] * (1 + len(programs))]
    for figure in dict.fromkeys(figure for _, figure in real):
        rows.append([figure, *(cell(own.get((program, figure))) for program in programs)])
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    if empty := own.get((names.EMPTY_PROGRAM, names.ADDED_MS)):
        lines.append(f"\nThe default adds {empty.median:.1f} ms to an empty program.")
    return "\n".join(lines)


def headline(results: list[Result]) -> str:
    def span(figure: str, base: float = 0) -> str:
        percents = sorted({round(100 * (r.median - base)) for r in results if r.figure == figure})
        return f"{percents[0]} to {percents[-1]}%" if percents[1:] else f"{percents[0]}%"

    text = (
        f"The default adds {span(names.DEFAULT, 1)} to the time of the programs measured. "
        f"Counting every call adds {span(names.added_against('calls', names.CPROFILE))} of the "
        f"time that cProfile adds, and {span(names.added_against('calls', names.RUBY_PROF))} of "
        "what ruby-prof adds. Tracking every object adds "
        f"{span(names.added_against('live', names.MEMRAY))} of what memray adds."
    )
    if any(r.rounds < ROUNDS_FOR_AN_INTERVAL for r in results if r.figure == names.DEFAULT):
        text += " **Some of these figures rest on too few rounds to be trusted.**"
    return textwrap.fill(text, width=104)


def files() -> dict[Path, str]:
    """Gives what each file should hold."""
    results = load()

    def fill(part: re.Match[str]) -> str:
        opening, name, closing = part.groups()
        body = headline(results) if name == "headline" else table(results, name)
        return f"{opening}\n{body}\n\n{closing}"

    pages = (ROOT / "README.md", ROOT / "docs/performance.md")
    filled = {page: PART.sub(fill, page.read_text()) for page in pages}
    return filled | {ROOT / "docs/cost.svg": chart.draw(results)}


def write() -> None:
    for path, content in files().items():
        path.write_text(content)


if __name__ == "__main__":
    write()
