"""Starts recording in each Python under `vmscope run`, which puts this folder on PYTHONPATH.

The program is left with the sys.path and the sitecustomize module that it would have had anyway.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _import_vmscope():  # type: () -> object
    root = os.path.dirname(_FOLDER)
    sys.path.insert(0, root)
    try:
        return __import__("vmscope")
    finally:
        sys.path.remove(root)
        sys.path_importer_cache.pop(root, None)


def _start():  # type: () -> None
    # Any Python may run this file, however old, so it avoids f-strings and annotations.
    if sys.version_info[:2] < (3, 11):  # noqa: UP036
        problem = "Python is supported from 3.11"
    else:
        try:
            _import_vmscope()._start_under_command()  # type: ignore[attr-defined]
            return
        except (ImportError, RuntimeError) as error:
            problem = str(error)
    # The profile of the main interpreter has a note about subinterpreters.
    if sys.stderr and not problem.endswith("subinterpreters"):
        sys.stderr.write("vmscope: " + sys.executable + " runs unprofiled: " + problem + "\n")


def _boot():  # type: () -> None
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
    sys.path_importer_cache.pop(_FOLDER, None)
    # Python 2 clears a module's globals with its last reference.
    this_module = sys.modules.pop(__name__)
    try:
        # The import that is running this file takes whatever is now in sys.modules. If the user
        # has no sitecustomize, the site module gets the ImportError that it expects.
        __import__(__name__)
    finally:
        if "VMSCOPE_RUN" in os.environ:
            _start()
        del this_module


_boot()
