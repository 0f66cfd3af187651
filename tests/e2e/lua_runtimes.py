"""Runs Lua source on the stock interpreters and on LuaJIT."""

import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import BUILD, LUAJITS, LUAS, Profile, execute, record

STOCK = list(LUAS)
DEFAULT = None
PUBLIC_API = {"VMSCOPE_LUA_PUBLIC_API": "1"}

# Each entry is an executable, the version of its language, and its adapter's folder.
RUNTIMES = {version: (path, version, f"lua/{version}") for version, path in LUAS.items()}
RUNTIMES |= {f"luajit_{build}": (path, "5.1", "luajit/2.1") for build, path in LUAJITS.items()}

# Those that the `any_lua` fixture runs on.
EVERY_LUA = list(RUNTIMES)

# It differs little from 5.3, so only tests that ask for it run on it.
RUNTIMES["5.2"] = ("/usr/bin/lua5.2", "5.2", "lua/5.2")

# Put in front of a program, on its first line. Work is measured in CPU time, so that a busy
# machine does not change it.
PRELUDE = (
    'local t = require "testlib" '
    "local function burn(seconds) local stop = t.cpu() + seconds "
    "repeat for _ = 1, 20000 do end until t.cpu() >= stop end "
)


def on(*names):
    """Runs a test that takes `lua` on these runtimes only."""
    return pytest.mark.parametrize("lua", names, indirect=True)


@dataclass
class Lua:
    name: str
    folder: Path
    executable: str
    version: str
    adapter: str
    source: str = ""
    extra_env: dict = field(default_factory=dict)

    def env(self, more=None):
        folders = [BUILD / "tests/lua" / self.version, BUILD / "lib/vmscope" / self.adapter]
        path = "".join(f"{folder}/?.so;" for folder in folders) + ";"
        return {"LUA_CPATH": path} | self.extra_env | (more or {})

    def command(self, source, arguments=()):
        self.source = textwrap.dedent(source).lstrip("\n")
        (self.folder / "main.lua").write_text(self.source, errors="surrogateescape")
        return [self.executable, "main.lua", *arguments]

    def run(self, source, arguments=(), env=None, **options):
        """Runs a program without the command. It can still require "vmscope"."""
        command = self.command(source, arguments)
        return execute(*command, cwd=self.folder, env=self.env(env), **options)

    def record(
        self, source, features="calls", *run_options, arguments=(), env=None, through=(), **options
    ):
        """`features` may be DEFAULT. `through` is a command that runs the interpreter."""
        command = [*through, *self.command(source, arguments)]
        run_options = ("--quiet", *(("--record", features) if features else ()), *run_options)
        return record(self.folder, command, *run_options, env=self.env(env), **options)

    def saved(self, name="saved.vms"):
        return Profile(self.folder / name)

    def line_of(self, text):
        """The one line of the last program that holds `text`."""
        [line] = [n for n, line in enumerate(self.source.split("\n"), 1) if text in line]
        return line


def with_prelude(source):
    return PRELUDE + textwrap.dedent(source).lstrip("\n")


def call_paths(profile, column="calls"):
    """A column of `nodes` by call path, such as "outer/inner", from below the main chunk."""
    rows = profile.rows(
        f"select n.id, n.parent, f.function, n.{column} "
        "from nodes n join functions f on f.id = n.function_id order by n.depth"
    )
    paths, values = {}, {}
    for node, parent, function, value in rows:
        above = paths.get(parent, [])
        outermost = parent is None or (function == "(main chunk)" and not above)
        paths[node] = [] if outermost else [*above, str(function)]
        path = "/".join(paths[node])
        values[path] = values.get(path, 0) + (value or 0)
    return values


def by_function(profile, column="calls"):
    return dict(profile.rows(f"select function, sum({column}) from functions group by 1"))


def printed_numbers(profile):
    return [float(word) for word in profile.run.stdout.split()]
