import pytest

pytest.register_assert_rewrite("harness")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A skipped test proves nothing, so it fails."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
