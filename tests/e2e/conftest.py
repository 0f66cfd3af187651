import signal

import pytest

pytest.register_assert_rewrite("harness")

# A background job or nohup ignores these, and the programs under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    """Samples are random, and a busy machine skews them. A crash or a hang is never retried."""
    for item in items:
        if item.get_closest_marker("statistical"):
            item.add_marker(pytest.mark.flaky(reruns=2))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A skipped test proves nothing, so it fails."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
