"""One small program in each language, for what must hold on all of them."""

import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

from harness import LUAJITS, LUAS, PYTHONS, RUBIES, VMSCOPE


@dataclass(frozen=True)
class Runtime:
    language: str
    command: tuple

    def program(self, folder, **sources):
        """Writes the source for this language, and returns the command that runs it."""
        path = folder / f"app.{self.language}"
        path.write_text(sources[self.language])
        return [*self.command, path]


RUNTIMES = {
    f"{family}-{version}": Runtime(language, (executable, *flags))
    for family, language, versions, flags in [
        ("lua", "lua", LUAS, []),
        ("luajit", "lua", LUAJITS, []),
        ("ruby", "rb", RUBIES, ["--disable-gems"]),
        ("python", "py", PYTHONS, []),
    ]
    for version, executable in versions.items()
}
ONE_OF_EACH = ["lua-5.4", "luajit-debian", "ruby-3.1", "python-3.13"]


def calls_of(profile, name):
    """Ruby puts the class before the name."""
    names = f"('{name}', 'Object#{name}')"
    return profile.value(f"select total(calls) from functions where function in {names}")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never came true")
        time.sleep(0.02)
    return result


@contextmanager
def running(folder, command, *options, **keywords):
    """`vmscope run` in a process group of its own, with pipes for all three streams."""
    with subprocess.Popen(
        [VMSCOPE, "run", "--quiet", *options, "--", *command],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **keywords,
    ) as process:
        try:
            yield process
        finally:
            process.kill()
