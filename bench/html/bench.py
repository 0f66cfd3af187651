"""The report's size, its first draw and its redrawing, for the demo and a million call paths."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from measure import BUILD, ROOT, VMSCOPE, interleave, profiled, show

sys.path.append(str(ROOT / "tests/e2e/report"))
import chromium  # noqa: E402

MEGABYTE = 1e6

TIME_A_CHANGE = """
const [view, done] = arguments, start = performance.now();
const afterPaint = () => setTimeout(() => done(performance.now() - start));
new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(afterPaint);
}).observe(document.getElementById("filter"), {childList: true});
location.hash = view;
"""


def redraw(driver: Any, page: Path, view: str, settings: str) -> float:
    """The milliseconds from the first change of filter until the view is drawn again."""
    chromium.load(driver, page, view)
    return float(driver.execute_async_script(TIME_A_CHANGE, f"{view}?{settings}"))


def write_report(profile: Path) -> Path:
    page = profile.with_suffix(".html")
    subprocess.run([VMSCOPE, "html", profile, "-o", page], check=True)
    return page


def main(folder: Path) -> None:
    demo, huge = folder / "demo.vms", folder / "huge.vms"
    luacheck = ["luacheck", "--no-config", "/usr/share/lua/5.1/pl"]
    # luacheck exits with 1 when it has warnings.
    subprocess.run(profiled(demo, luacheck), stdout=subprocess.DEVNULL)
    subprocess.run([BUILD / "bench/trace/make_profile", "1000000", huge], check=True)
    pages = {"demo": write_report(demo), "huge": write_report(huge)}
    show("The demo's report, MB", pages["demo"].stat().st_size / MEGABYTE, at_most=2)
    show("A million nodes' report, MB", pages["huge"].stat().st_size / MEGABYTE, at_most=15)

    driver = chromium.launch()
    try:
        for view in "overview", "flame":
            rounds = interleave(
                {name: partial(chromium.load, driver, page, view) for name, page in pages.items()}
            )
            show(
                f"First draw of the {view} page: a million nodes, over the demo",
                rounds.ratio("huge", "demo"),
                at_most=5,
            )
        # Each keeps the whole profile, which leaves the most to do.
        filters = {"thread": "thread=0", "stretch": "to=1000000", "libraries": "library=hide"}
        runs = {
            f"the {view} page after a filter on {name}": partial(
                redraw, driver, pages["huge"], view, text
            )
            for view in ("flame", "overview")
            for name, text in filters.items()
        }
        rounds = interleave(
            {"first": partial(chromium.load, driver, pages["huge"], "flame")} | runs
        )
        for name in runs:
            show(
                f"A million nodes: redrawing {name}, over the flame graph's first draw",
                rounds.ratio(name, "first"),
                at_most=2,
            )
    finally:
        driver.quit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
