"""Two real programs from the standard library: workloads.py NAME TIMES [MODULE_TO_IMPORT]."""

import importlib
import sys


def source_tools() -> None:
    """Parses two modules, prints them back, and compares the result with the original."""
    import ast
    import difflib
    import inspect

    for name in ("argparse", "tarfile"):
        source = inspect.getsource(importlib.import_module(name))
        printed = ast.unparse(ast.parse(source))
        sys.stdout.writelines(difflib.unified_diff(source.splitlines(), printed.splitlines()))


def documentation() -> None:
    """Renders modules as HTML with pydoc, and parses the pages again."""
    import html.parser
    import pydoc

    for name in ("argparse", "json", "tarfile"):
        page = pydoc.HTMLDoc().docmodule(importlib.import_module(name))
        html.parser.HTMLParser().feed(page)
        sys.stdout.write(page)


if __name__ == "__main__":
    for first in sys.argv[3:]:
        importlib.import_module(first)
    for _ in range(int(sys.argv[2])):
        {"ast": source_tools, "pydoc": documentation}[sys.argv[1]]()
