"""The same small programs in each language, around the library in tests/native."""

import textwrap
from dataclasses import dataclass

from harness import BUILD, LUAJITS, LUAS, PYTHONS, RUBIES, Profile, record

LIBRARY = BUILD / "tests/native/libnative_allocating.so"
MEBIBYTE = 1 << 20
WAYS = 12
AT_EXIT = "census = (select id from censuses where reason = 'exit')"

# Each is one line, and defines call(name), which runs a function of the library.
LOADERS = {
    "lua": f'local function call(name) return assert(package.loadlib("{LIBRARY}", name)) end',
    "py": f'import ctypes; call = ctypes.CDLL("{LIBRARY}").__getitem__',
    "rb": f'require "fiddle"; LIBRARY = Fiddle.dlopen("{LIBRARY}"); '
    "def call(name) = Fiddle::Function.new(LIBRARY[name], [], Fiddle::TYPE_INT)",
}


@dataclass(frozen=True)
class Runtime:
    language: str
    executable: str

    def record(self, folder, source, *options, **keywords) -> Profile:
        path = folder / f"app.{self.language}"
        path.write_text(textwrap.dedent(source).lstrip("\n"))
        return record(folder, [self.executable, path], "--quiet", *options, **keywords)

    def calling(self, *functions):
        """A program that calls one function of the library on each line, from line 2."""
        call = ".call" if self.language == "rb" else "()"
        lines = [f'call("{name}"){call}' for name in functions]
        return "\n".join([LOADERS[self.language], *lines, ""])


RUNTIMES = {
    f"{family}-{version}": Runtime(language, executable)
    for family, language, versions in [
        ("lua", "lua", LUAS),
        ("luajit", "lua", LUAJITS),
        ("ruby", "rb", RUBIES),
        ("python", "py", PYTHONS),
    ]
    for version, executable in versions.items()
}
ONE_OF_EACH = ["lua-5.4", "luajit-debian", "ruby-3.1", "python-3.11"]


def named(*families):
    return [name for name in RUNTIMES if name.split("-")[0] in families]
