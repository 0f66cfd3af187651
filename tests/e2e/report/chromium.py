"""Starts headless Chromium, for the tests of the report and for its benchmark."""

import os
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    # Otherwise a quick run of changes to the address is dropped.
    "--disable-ipc-flooding-protection",
    # Otherwise each file starts a renderer process of its own.
    "--disable-site-isolation-trials",
    "--disable-features=RenderDocument,BackForwardCache,ProactivelySwapBrowsingInstance",
    "--window-size=1000,700",
]

WAIT_FOR_FIRST_DRAW = """
const done = arguments[0];
new PerformanceObserver((marks) => done(marks.getEntries()[0].startTime))
    .observe({type: "mark", buffered: true});
"""


def _program(name: str) -> str:
    """Debian's wrapper of the browser does not pass on the driver's signal, so it comes last."""
    path = shutil.which(name, path="/usr/lib/chromium") or shutil.which(name)
    if not path:
        raise FileNotFoundError(f"{name} is not on PATH; scripts/bootstrap --all installs it")
    return path


def launch() -> Any:
    options = webdriver.ChromeOptions()
    # The same engine as the whole browser, with none of its interface to start and to draw.
    options.binary_location = _program("chromium-headless-shell")
    # Chromium refuses to run its sandbox as root.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    driver = webdriver.Chrome(service=Service(_program("chromedriver")), options=options)
    driver.set_script_timeout(120)
    return driver


def load(driver: Any, page: Path, view: str = "") -> float:
    """Loads the page afresh, and gives the milliseconds until it was first drawn."""
    if driver.current_url.startswith(page.as_uri()):
        driver.get("about:blank")
    driver.get(f"{page.resolve(strict=True).as_uri()}#{view}")
    return float(driver.execute_async_script(WAIT_FOR_FIRST_DRAW))
