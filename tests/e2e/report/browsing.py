"""A report in the browser, as the tests read and work it."""

import base64
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from harness import vmscope
from report import chromium
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

PROGRAMS = Path(__file__).parent / "programs"

# The page draws in one go, and then names the address that it drew. So this waits for the drawing
# itself, however late it comes, and spends no frames on waiting when it has come already.
UNTIL_DRAWN = """
const untilDrawn = () => new Promise((resolve) => {
    const check = () => document.querySelector("main")?.dataset.address === location.hash
        ? resolve() : setTimeout(check);
    setTimeout(check);
});
"""


def write_report(profile, *options, name="report.html"):
    path = profile.path.with_name(name)
    vmscope("html", profile.path, "-o", path, *options)
    return path


def data_in(report):
    packed = re.search(r'id="data"[^>]*>([^<]*)', report.read_text())[1]
    return zlib.decompress(base64.b64decode(packed)).decode()


def typed(text):
    if text == "NULL":
        return None
    return int(text) if text.removeprefix("-").isdecimal() else text


@dataclass
class Page:
    driver: object

    def open(self, path, view=""):
        """Goes to a view, and loads the file only if it is not the one that is open."""
        is_open = self.act(
            "if (location.href.split('#')[0] !== arguments[0]) return false;"
            "location.hash = arguments[1]",
            path.as_uri(),
            view,
        )
        if not is_open:
            chromium.load(self.driver, path, view)
        return self

    def view(self, view):
        self.act("location.hash = arguments[0]", view)
        return self

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def act(self, source, *arguments):
        """Runs a script and, unless it returns false, waits until the page has drawn its effect."""
        return self.driver.execute_async_script(
            f"""{UNTIL_DRAWN}
            const done = arguments[arguments.length - 1];
            if ((() => {{ {source} }})() === false) done(false);
            else untilDrawn().then(() => done(true));""",
            *arguments,
        )

    def settle(self):
        self.act("")

    def scroll_to_top(self, selector):
        """A browser tells of scrolling only with its next frame."""
        self.driver.execute_async_script(
            "const [selector, done] = arguments, box = document.querySelector(selector);"
            "box.addEventListener('scroll', () => setTimeout(done), {once: true});"
            "box.scrollTo(0, 0)",
            selector,
        )

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        elements = "[...document.querySelectorAll(arguments[0])]"
        return self.script(f"return {elements}.map((it) => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector="main"):
        return self.texts(selector)[0]

    def click(self, selector, text=None):
        self.script(
            "const [selector, text] = arguments;"
            "return [...document.querySelectorAll(selector)]"
            ".find((it) => text === null || it.textContent === text)",
            selector,
            text,
        ).click()
        self.settle()

    def choose(self, setting, value):
        menu = f"select[name={setting}]"
        values = self.each(f"{menu} option", "it.value")
        self.find(f"{menu} option:nth-child({values.index(str(value)) + 1})").click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            ActionChains(self.driver).send_keys(key).perform()
            self.settle()

    def figures(self, attribute, within=""):
        """The figures of the elements that carry data-`attribute`, by its value."""
        pairs = self.each(
            f"{within} [data-{attribute}]", f"[it.dataset.{attribute}, it.dataset.value]"
        )
        return {name: typed(value) for name, value in pairs}

    def rows(self, table, *columns):
        """The exact values behind the cells that a table shows."""
        cells = "[...it.cells].map(({dataset}) => [dataset.column, dataset.value])"
        rows = map(dict, self.each(f"#{table} tbody tr", cells))
        return [tuple(typed(row[column]) for column in columns) for row in rows]

    def all_rows(self, table, *columns):
        press_more = "const it = document.querySelector(arguments[0]); it?.click(); return !!it"
        while self.act(press_more, f"#{table} + .more"):
            pass
        return self.rows(table, *columns)

    def types(self, table):
        """The types under each line of a table, with their bytes."""
        self.all_rows(table)
        pairs = self.each(f"#{table} [data-type]", "[it.dataset.type, it.dataset.bytes]")
        return [(name, int(size)) for name, size in pairs]

    def drag(self, selector, start, end):
        """Drags across an element, between two parts of its width."""
        element = self.find(selector)
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        width = element.size["width"]
        actions = ActionChains(self.driver, duration=0)
        actions.move_to_element_with_offset(element, round((start - 0.5) * width), 0)
        actions.click_and_hold().move_by_offset(round((end - start) * width), 0).release().perform()
        self.settle()

    def back(self):
        """History moves some time after it is asked to, so this waits for its event."""
        self.driver.execute_async_script(
            f"""{UNTIL_DRAWN}
            addEventListener("popstate", () => untilDrawn().then(arguments[0]), {{once: true}});
            history.back();"""
        )

    def frames(self, row):
        """The names and values in one row of the flame graph, from left to right."""
        frames = self.each(".frame", "[it.offsetTop / it.offsetHeight, {...it.dataset}]")
        return [(data["name"], int(data["value"])) for top, data in frames if top == row]

    @property
    def address(self):
        return self.script("return location.hash")
