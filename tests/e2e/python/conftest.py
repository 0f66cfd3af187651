import json
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import (
    BUILD,
    DEPS,
    FREE_THREADED_PYTHON,
    OLDEST_AND_NEWEST_PYTHONS,
    PYTHONS,
    Profile,
    execute,
    record,
)

# Programs can `from support import ...`.
PROGRAMS = Path(__file__).parent / "programs"

# "3.13+servers" has FastAPI, uvicorn, uvloop, gevent, Django and Flask.
EXECUTABLES = PYTHONS | {
    "3.14t": FREE_THREADED_PYTHON,
    "3.13+servers": str(DEPS / "python-servers/bin/python"),
}


class PythonProfile(Profile):
    @property
    def printed(self):
        """What the program passed to support.tell."""
        return json.loads(self.run.stdout.splitlines()[-1])

    @property
    def notes(self):
        """All but the note on times that drown in the hooks' cost, which comes by chance."""
        certain = "select text from notes where text not like '%too small to tell%'"
        return "\n".join(text for (text,) in self.rows(certain))

    @property
    def losses(self):
        return self.rows("select what, count from losses")

    def callers(self, function):
        return dict(
            self.rows(
                "select caller.function, sum(edges.calls) from edges"
                " join functions caller on caller.id = caller_id"
                " join functions callee on callee.id = callee_id"
                f" where callee.function = '{function}' group by 1"
            )
        )

    def awaits(self, function):
        """By line of the function, the time that tasks awaited there."""
        return dict(
            self.rows(
                f"select site_line, await_ns from lines where function = '{function}'"
                " and await_ns > 0"
            )
        )

    def states(self, function):
        """The time in each state of the function and all that it called."""
        return dict(
            self.rows(
                "with recursive below as ("
                " select nodes.id from nodes join functions on functions.id = function_id"
                f" where function = '{function}'"
                " union select nodes.id from nodes join below on nodes.parent = below.id)"
                " select state, sum(time_ns) from states where node in below group by 1"
            )
        )

    def region(self, name, column):
        return self.value(f"select {column} from regions where name = '{name}'")

    def calls(self):
        return dict(self.rows("select function, sum(calls) from functions group by 1"))


@dataclass
class Python:
    version: str
    folder: Path

    @property
    def executable(self):
        return EXECUTABLES[self.version]

    @property
    def is_free_threaded(self):
        return self.version.endswith("t")

    def since(self, version):
        return self.version >= version

    def script(self, source, name="app.py"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"))
        return path

    def line_of(self, text):
        lines = (self.folder / "app.py").read_text().splitlines()
        [number] = [n for n, line in enumerate(lines, 1) if text in line]
        return number

    def environment(self, env=None):
        return {"PYTHONPATH": str(PROGRAMS), "PYTHONDONTWRITEBYTECODE": "1"} | (env or {})

    def whole_environment(self):
        return os.environ | self.environment()

    def record(self, arguments, *run_options, env=None, **options):
        made = record(
            self.folder,
            [self.executable, *arguments],
            "--quiet",
            *run_options,
            env=self.environment(env),
            **options,
        )
        return PythonProfile(made.path, made.run)

    def profile(self, source, features=None, *run_options, **options):
        chosen = ["--record", features] if features else []
        return self.record([self.script(source)], *chosen, *run_options, **options)

    def run(self, *arguments, env=None, **options):
        """Runs Python without the command."""
        return execute(
            self.executable, *arguments, env=self.environment(env), cwd=self.folder, **options
        )

    def with_module(self, source):
        """Runs a program that records itself, if at all, into self.vms."""
        path = os.pathsep.join([str(PROGRAMS), str(BUILD / "lib/vmscope/python")])
        result = self.run(self.script(source), env={"PYTHONPATH": path})
        return PythonProfile(self.folder / "self.vms", result)


def pytest_generate_tests(metafunc):
    """A test runs on the oldest and the newest version, unless its marks name others.

    With VMSCOPE_TEST_PYTHON=3.14, every test that is not bound to its versions runs on that one.
    """
    if "python" not in metafunc.fixturenames:
        return
    only = metafunc.definition.get_closest_marker("pythons")
    also = [v for mark in metafunc.definition.iter_markers("also_on") for v in mark.args]
    versions = only.args if only else sorted({*OLDEST_AND_NEWEST_PYTHONS, *also})
    if (chosen := os.environ.get("VMSCOPE_TEST_PYTHON")) and not only:
        versions = [chosen]
    metafunc.parametrize("python", versions, indirect=True)


@pytest.fixture
def python(request, tmp_path):
    return Python(request.param, tmp_path)
