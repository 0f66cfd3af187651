"""Draws the time that each profiler adds, as an SVG for both light and dark pages."""

from collections.abc import Iterator
from statistics import mean

from cost import results as names
from cost.results import Result

# The background is the page's own, so each colour must stand out from both white and black.
TEXT, OURS, PEER = "#747d88", "#2f81f7", "#9aa3ad"
WIDTH, LINE, GAP = 720, 19, 7
LABELS_END, LONGEST_BAR = 262, 390

# Each section has a scale of its own. A group is a runtime, its title, and its bars, ours first.
SECTIONS = {
    "Sampling, the default: 1 kHz, or 250 Hz on Java": [
        ("lua", "Lua", {names.DEFAULT: "vmscope"}),
        ("luajit", "LuaJIT", {names.DEFAULT: "vmscope", names.JP: "luajit -jp"}),
        (
            "ruby",
            "Ruby",
            {
                names.DEFAULT: "vmscope",
                names.STACKPROF: "stackprof",
                names.RBSPY: "rbspy at 100 Hz",
            },
        ),
        ("python", "Python", {names.DEFAULT: "vmscope", names.PY_SPY: "py-spy at 100 Hz"}),
        ("raku", "Raku", {names.DEFAULT: "vmscope"}),
        ("java", "Java", {names.DEFAULT: "vmscope", names.JFR: "JFR"}),
    ],
    "Counting every call": [
        ("lua", "Lua", {names.CALLS: "vmscope", names.EMPTY_HOOK: "an empty hook"}),
        ("ruby", "Ruby", {names.CALLS: "vmscope", names.RUBY_PROF: "ruby-prof"}),
        ("python", "Python", {names.CALLS: "vmscope", names.CPROFILE: "cProfile"}),
        ("raku", "Raku", {names.PROBES: "vmscope", names.RAKU_PROFILE: "raku --profile"}),
    ],
    "Tracking every object": [
        ("python", "Python", {names.LIVE: "vmscope", names.MEMRAY: "memray"}),
    ],
}


def percent_added(results: list[Result], runtime: str, bars: dict[str, str]) -> dict[str, float]:
    """Each is a mean over the programs on which all the bars were measured."""
    medians = {(r.program, r.figure): r.median for r in results if r.runtime == runtime}
    programs = {each for each, _ in medians if all((each, bar) in medians for bar in bars)}
    return {
        label: 100 * (mean(medians[program, figure] for program in programs) - 1)
        for figure, label in bars.items()
    }


def text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{style}>{words}</text>'


def bar(y: int, label: str, percent: float, longest: float) -> Iterator[str]:
    colour = OURS if label == "vmscope" else PEER
    length = max(1, LONGEST_BAR * percent / longest)
    yield text(LABELS_END - 8, y, label, ' text-anchor="end"')
    yield f'<rect x="{LABELS_END}" y="{y - 11}" width="{length:.0f}" height="13" fill="{colour}"/>'
    yield text(LABELS_END + length + 6, y, f"{round(percent):+}%")


def draw(results: list[Result]) -> str:
    bold = ' font-weight="bold"'
    y = 18
    parts = [text(0, y, "Time added to real programs. Each section has its own scale.")]
    for section, groups in SECTIONS.items():
        y += LINE + GAP
        parts.append(text(0, y, section, bold))
        added = {title: percent_added(results, runtime, bars) for runtime, title, bars in groups}
        longest = max(1, *(percent for group in added.values() for percent in group.values()))
        for title, group in added.items():
            parts.append(text(40, y + LINE, title))
            for label, percent in group.items():
                y += LINE
                parts += bar(y, label, percent, longest)
            y += GAP
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + GAP}" '
        f'viewBox="0 0 {WIDTH} {y + GAP}" font-family="sans-serif" font-size="14" fill="{TEXT}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
