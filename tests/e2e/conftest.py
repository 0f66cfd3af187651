import re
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


def failed_at_a_bound(failure):
    statement = str(failure.traceback[-1].statement).strip()
    return statement.startswith("assert ") and re.search(r" [<>]=? |approx\(", statement)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A skipped test proves nothing, so it fails. scripts/test retries a failure by its message."""
    report = (yield).get_result()
    mark = item.get_closest_marker("statistical")
    if mark and call.excinfo and hasattr(report.longrepr, "reprcrash"):
        crash = report.longrepr.reprcrash
        # A function that no sample fell in has no figure to compare.
        if call.excinfo.errisinstance((AssertionError, TypeError)) and failed_at_a_bound(
            call.excinfo
        ):
            crash.message = f"assert on a bound: {crash.message}"
        elif mark.kwargs.get("only_bounds"):
            crash.message = f"exact: {crash.message}"
    if report.skipped:
        report.outcome = "failed"
