"""Makes each test a region. Without the wheel, load it with `pytest -p vmscope.pytest_plugin`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import vmscope


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vmscope")
    group.addoption("--vmscope", metavar="FILE", help="profile the tests into this file")
    group.addoption("--vmscope-record", metavar="LIST", help="as --record of 'vmscope run'")


def _output(config: pytest.Config) -> Path:
    """Each worker of pytest-xdist has a file of its own."""
    path = Path(config.getoption("vmscope"))
    worker = getattr(config, "workerinput", {}).get("workerid")
    return path.with_stem(f"{path.stem}-{worker}") if worker else path


def _stop() -> None:
    if vmscope.is_recording():
        vmscope.stop()


def pytest_configure(config: pytest.Config) -> None:
    features = config.getoption("vmscope_record")
    if not config.getoption("vmscope"):
        if features:
            raise pytest.UsageError("--vmscope-record needs --vmscope")
        return
    try:
        vmscope.start(_output(config), record=features)
    except (vmscope.Error, ValueError, OSError) as error:
        raise pytest.UsageError(f"--vmscope: {error}") from error
    config.add_cleanup(_stop)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    if not vmscope.is_recording():
        yield
        return
    run_test = item.runtest

    # A region around the yield below would be suspended with this generator when calls are counted.
    def run_in_region() -> None:
        __tracebackhide__ = True
        with vmscope.region(item.nodeid):
            run_test()

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(item), "runtest", run_in_region)
        yield


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if not config.getoption("vmscope"):
        return
    path = _output(config)
    if config.pluginmanager.has_plugin("dsession"):
        advice = f"vmscope merge -o {path} {path.with_stem(path.stem + '-gw*')}"
    else:
        advice = f"vmscope report {path} --view regions"
    terminalreporter.write_line(f"vmscope: next, run: {advice}")
