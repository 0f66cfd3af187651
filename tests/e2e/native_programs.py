"""Builds native libraries as their users would: optimised, and with no frame pointers."""

import textwrap
from pathlib import Path

from harness import execute, record

PROGRAMS = Path(__file__).parent / "stacks/programs"
FLAGS = ["-shared", "-fPIC", "-O2", "-fomit-frame-pointer"]

PYTHON_PRELUDE = """\
import ctypes, sys
work = ctypes.CDLL(sys.argv[1])
"""


def build_library(folder, *options, compiler="c++"):
    library = folder / "libwork.so"
    execute(compiler, *FLAGS, *options, PROGRAMS / "work.cpp", "-o", library)
    return library


def build_extension(folder, name, library, *options):
    execute("cc", *FLAGS, *options, PROGRAMS / f"{name}.c", library, "-o", folder / f"{name}.so")


def record_python(folder, python, library, source, *options, features="native", **more):
    (folder / "main.py").write_text(PYTHON_PRELUDE + textwrap.dedent(source))
    options = (*options, "--record", features) if features else options
    return record(folder, [python, "main.py", library], "--quiet", *options, **more)


def line_of(text):
    source = (PROGRAMS / "work.cpp").read_text().split("\n")
    [line] = [n for n, line in enumerate(source, 1) if text in line]
    return line


def stack_of(profile, node):
    """The names of a node's frames, outermost first."""
    rows = profile.rows(
        f"with recursive up(id) as (select {node} union all "
        "select parent from nodes join up using (id) where parent is not null) "
        "select function from up join nodes n using (id) join functions f on f.id = function_id "
        "order by depth"
    )
    return [str(name) for (name,) in rows]


def costliest_stack(profile, column="self_cpu_ns"):
    return stack_of(profile, profile.value(f"select id from nodes order by {column} desc limit 1"))


def in_order(stack, *names):
    """The frames of `stack` that end with one of `names`, each as that name."""
    frames = [frame for frame in stack if not frame.startswith("block in")]
    return [name for frame in frames for name in dict.fromkeys(names) if frame.endswith(name)]
