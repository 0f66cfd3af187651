"""The pytest plug-in with which scripts/sanitize drives adapters built with ASan and UBSan.

A test fails if a sanitizer reports anything, or if a program crashes or hangs. Its assertions are
left to the ordinary run, because the sanitizers change times, memory and the depth of the stack.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

BUILD = Path(os.environ["VMSCOPE_BUILD"])

ASAN_OPTIONS = [
    # The runtimes free little at exit.
    "detect_leaks=0",
    # They handle these themselves, to raise an error when the stack overflows.
    "handle_segv=0",
    "handle_sigbus=0",
    "use_sigaltstack=0",
    # Ruby's collector finds objects by reading the real stack.
    "detect_stack_use_after_return=0",
    "allocator_may_return_null=1",
    # Runtimes without frame pointers make each recorded stack a new one, which is kept for ever.
    "malloc_context_size=2",
]


def pytest_configure():
    runtimes = ("ruby", "python", "moar", "jvm")
    modules = [path for name in runtimes for path in BUILD.glob(f"lib/vmscope/{name}/*/*.so")]
    symbols = [subprocess.check_output(["nm", "-D", module], text=True) for module in modules]
    if not symbols or not all("__asan_report" in each and "__ubsan" in each for each in symbols):
        raise pytest.UsageError(f"the adapters in {BUILD} were not built with the sanitizers")


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    """A file for each process, so that a test that expects a failure cannot hide a report."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        log = f"log_path={folder}/report"
        # ASan must be loaded first, and the runtimes were built without it.
        patch.setenv("LD_PRELOAD", os.environ["ASAN_LIBRARY"])
        # It was set only so that pytest could find this file.
        patch.delenv("PYTHONPATH")
        patch.setenv("ASAN_OPTIONS", ":".join([*ASAN_OPTIONS, log]))
        patch.setenv("UBSAN_OPTIONS", f"print_stacktrace=1:{log}")
        yield Path(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    reports = []
    for path in sanitizer_reports.iterdir():
        reports.append(path.read_text(errors="replace"))
        path.unlink()
    # ASan also logs warnings, such as that it cannot follow a fiber's stack.
    errors = [text for text in reports if "ERROR: " in text or "runtime error" in text]
    if errors:
        pytest.fail("\n".join(errors), pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if call.when == "call" and call.excinfo and call.excinfo.errisinstance(AssertionError):
        report.outcome, report.longrepr = "passed", None
