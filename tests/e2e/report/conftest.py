import pytest
from exports.server import HAS_TIERS, TYPES, USUAL, craft_server
from harness import Profile
from report import chromium, firefox
from report.browsing import Page, write_report


@pytest.fixture(scope="session")
def driver():
    driver = chromium.launch()
    yield driver
    driver.quit()


@pytest.fixture
def page(driver):
    """Fails the test if the page logs an error, as it does for a request that it blocks."""
    yield Page(driver)
    assert driver.get_log("browser") == []


@pytest.fixture(scope="session")
def firefox_driver():
    driver = firefox.launch()
    yield driver
    driver.quit()


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request):
    if request.param == "chromium":
        return request.getfixturevalue("page")
    return Page(request.getfixturevalue("firefox_driver"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    path = tmp_path_factory.mktemp("server") / "server.vms"
    return Profile(craft_server(path, USUAL | TYPES, HAS_TIERS))


@pytest.fixture(scope="session")
def server_report(server):
    return write_report(server)
