"""Starts headless Firefox."""

import shutil
from typing import Any

from harness import DEPS
from selenium import webdriver
from selenium.webdriver.firefox.service import Service

# The driver's own profile already turns off updates and telemetry.
PREFERENCES = {
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def launch() -> Any:
    options = webdriver.FirefoxOptions()
    browser = shutil.which("firefox-esr")
    if not browser:
        raise FileNotFoundError("firefox-esr is not on PATH; scripts/bootstrap --all installs it")
    options.binary_location = browser
    for flag in "--headless", "--width=1000", "--height=800":
        options.add_argument(flag)
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    service = Service(str(DEPS / "geckodriver/bin/geckodriver"), log_path="/dev/null")
    driver = webdriver.Firefox(service=service, options=options)
    driver.set_script_timeout(120)
    return driver
