import signal

import pytest

pytest.register_assert_rewrite("harness")

# A background job or nohup ignores these, and the programs under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A skipped test proves nothing, so it fails."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
