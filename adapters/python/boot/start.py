"""Starts recording in each Python under `vmscope run`.

The loader runs this before Python can import from files, and then calls `boot`.
Recording starts after the user's sitecustomize, or under -S just before the program. The program is
left with the sys.path, sys.meta_path and sitecustomize module that it would have had anyway.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _import_vmscope(own_path: bytes) -> object:
    import os

    root = os.fsdecode(os.path.dirname(os.path.dirname(os.path.abspath(own_path))))
    sys.path.insert(0, root)
    try:
        return __import__("vmscope")
    finally:
        sys.path.remove(root)
        sys.path_importer_cache.pop(root, None)


def _start(own_path: bytes, report_missed: "Callable[[bytes], None]") -> None:
    try:
        _import_vmscope(own_path)._start_under_command()  # type: ignore[attr-defined]
    except (ImportError, RuntimeError) as error:
        # The profile of the main interpreter has a note about subinterpreters.
        if not str(error).endswith("subinterpreters"):
            report_missed(str(error).encode(errors="replace"))


class _SiteHook:
    """A finder and loader that stands in for sitecustomize, once."""

    def __init__(self, start: "Callable[[], None]") -> None:
        self._start = start

    def find_spec(self, name: str, *_: object) -> object:
        if name != "sitecustomize":
            return None
        return sys.modules["_frozen_importlib"].ModuleSpec(name, self)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: object) -> None:
        sys.meta_path.remove(self)  # type: ignore[arg-type]
        del sys.modules["sitecustomize"]
        try:
            # The import that called this takes whatever is then in sys.modules. If the user has no
            # sitecustomize, the site module gets the ImportError that it expects.
            __import__("sitecustomize")
        finally:
            self._start()


def boot(
    own_path: bytes,
    report_missed: "Callable[[bytes], None]",
    start_later: "Callable[[Callable[[], None]], None]",
) -> None:
    def start() -> None:
        _start(own_path, report_missed)

    if sys.flags.no_site:
        start_later(start)
    else:
        sys.meta_path.insert(0, _SiteHook(start))  # type: ignore[arg-type]
