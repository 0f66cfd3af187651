"""Controls the vmscope profiler from inside a Python program.

    with vmscope.profile("app.vms", record="calls,alloc"):
        with vmscope.region("load"):
            load()

Under `vmscope run` a recording is active from the start, and everything but `start` and `profile`
applies to it. It is imported before pytest then, which warns of that but for PYTEST_DONT_REWRITE.
"""

# This file runs before every profiled program, so it imports only what Python has already loaded.
import os
import sys

_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}{sys.abiflags}"


def _find_adapter() -> str:
    here = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    roots = filter(None, os.environ.get("VMSCOPE_ADAPTERS", "").split(":"))
    # A wheel puts this module in PREFIX/lib/python3.N/site-packages, and the rest in lib/vmscope.
    prefix = os.path.dirname(os.path.dirname(os.path.dirname(here)))
    own = [here, os.path.join(prefix, "lib/vmscope/python")]
    for folder in [os.path.join(root, "python") for root in roots] + own:
        adapter = os.path.join(folder, _VERSION)
        if sys.implementation.name == "cpython" and os.path.exists(f"{adapter}/_vmscope.so"):
            return adapter
    if sys.implementation.name != "cpython" or sys.abiflags not in ("", "t"):
        raise ImportError(f"vmscope does not support {sys.implementation.name} {_VERSION}")
    if sys.version_info[:2] > (3, 15):
        raise ImportError(f"Python {_VERSION} is too new: this vmscope supports up to 3.15")
    if _VERSION == "3.13t":
        raise ImportError("Python 3.13t is too old: free-threaded builds are supported from 3.14")
    if not any(os.path.exists(f"{folder}/boot/start.py") for folder in own):
        raise ImportError(
            f"vmscope's adapters are not in {own[1]}. 'pip install --target' leaves them out: "
            "use a virtual environment, --user or --prefix"
        )
    import shlex

    raise ImportError(
        f"no adapter was built for Python {_VERSION}. "
        f"Build one with: vmscope build-adapter {shlex.quote(sys.executable)}"
    )


__path__.append(_find_adapter())

from . import _vmscope  # noqa: E402
from ._vmscope import (  # noqa: E402
    Error,
    Result,
    census,
    is_recording,
    mark,
    pause,
    region,
    results,
    resume,
    save,
    stop,
    trace,
)

__all__ = [
    "Error",
    "Result",
    "census",
    "is_recording",
    "mark",
    "pause",
    "profile",
    "region",
    "results",
    "resume",
    "save",
    "start",
    "stop",
    "trace",
]

_Path = str | os.PathLike[str]
_Option = _Path | int | float | list[str] | tuple[str, ...] | None


def _jit_enabled(standard_library: str) -> bool:
    """Works out what Python will decide, for it turns the compiler on after sitecustomize has run.

    The build's settings are searched as text, because importing sysconfig takes milliseconds.
    """
    if sys.version_info < (3, 13) or "t" in sys.abiflags:
        return False
    platform = f"{sys.platform}_{getattr(sys.implementation, '_multiarch', '')}"
    choice = "" if sys.flags.ignore_environment else os.environ.get("PYTHON_JIT", "")
    try:
        with open(f"{standard_library}/_sysconfigdata__{platform}.py", "rb") as settings:
            mode = settings.read().partition(b"-D_Py_TIER2=")[2][:1]
    except OSError:
        mode = b"3"
    on_by_default = mode in (b"1", b"4", b"5")
    return bool(mode) and (not choice.startswith("0") if choice else on_by_default)


def _start(options: list[tuple[str, str]] | None) -> None:
    packages = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    standard = os.path.dirname(getattr(os, "__file__", ""))
    libraries = [standard, *packages]
    _vmscope.start(options, __file__, standard, libraries, _jit_enabled(standard))


def _start_under_command() -> None:
    _start(None)


def start(output: _Path | None = None, **options: _Option) -> None:
    """Starts recording every thread, into the file `output` or else in memory.

    The options are those of `vmscope run`, such as record="calls,alloc", rate=500 or only=["f*"].
    Raises Error if a recording is active, and ValueError for a wrong option.
    """
    pairs = []
    for name, value in ({"output": output} | options).items():
        if isinstance(value, list | tuple):
            pairs += [(name, text) for text in ([",".join(value)] if name == "record" else value)]
        elif isinstance(value, int | float):
            pairs.append((name, str(int(value) if isinstance(value, bool) else value)))
        elif value is not None:
            pairs.append((name, os.fspath(value)))
    _start(pairs)


class profile:
    """Records the body of a `with` statement. The arguments are those of `start`."""

    def __init__(self, output: _Path | None = None, **options: _Option) -> None:
        self._output = output
        self._options = options

    def __enter__(self) -> None:
        start(self._output, **self._options)

    def __exit__(self, *exception: object) -> None:
        if is_recording():
            stop()
