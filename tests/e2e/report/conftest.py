import pytest
from report import chromium
from report.browsing import Page


@pytest.fixture(scope="session")
def driver():
    driver = chromium.launch()
    yield driver
    driver.quit()


@pytest.fixture
def page(driver):
    """Fails the test if the page logs an error, as it does for a request that it blocks."""
    driver.get_log("browser")
    yield Page(driver)
    assert driver.get_log("browser") == []
