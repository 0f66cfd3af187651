import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, RUBIES, Profile, execute, record

# Programs print what they measured with `report`, which needs no library. `spin` makes few calls,
# so that its time is the same with hooks as without.
PRELUDE = """\
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
def timed(clock = :now) = (start = send(clock); yield; send(clock) - start)
BALLAST = "x" * 100_000
def spin(ms) = (stop = cpu + ms * 1_000_000; BALLAST.sum while cpu < stop)
def report(**facts) = puts("{#{facts.map { |k, v| %("#{k}": #{v.inspect}) }.join(", ")}}")
"""


@dataclass
class Recorded(Profile):
    source: str = ""

    @property
    def facts(self):
        return json.loads(self.run.stdout.splitlines()[-1])

    def line(self, marker):
        """The number of the one line of the program that holds `marker`."""
        [number] = [n for n, text in enumerate(self.source.split("\n"), 1) if marker in text]
        return number

    def callers(self, function):
        """The calls of `function`, by the name of the frame above it."""
        return dict(
            self.rows(f"""
                select above.function, sum(node.calls) from nodes node
                join functions own on own.id = node.function_id
                join nodes parent on parent.id = node.parent
                join functions above on above.id = parent.function_id
                where own.function = '{function}' group by 1""")
        )

    def notes(self):
        return " ".join(str(row) for row in self.rows("select * from notes"))

    def losses(self):
        return dict(self.rows("select what, count from losses"))


@dataclass
class Ruby:
    version: str
    folder: Path

    @property
    def executable(self):
        return RUBIES[self.version]

    def command(self, source, flags=("--disable-gems",), arguments=()):
        program = self.folder / "app.rb"
        text = textwrap.dedent(source) + "BEGIN {\n" + PRELUDE + "}\n"
        program.write_text(text, errors="surrogateescape")
        return [self.executable, *flags, program.name, *arguments]

    def record(self, source, features, *run_options, flags=(), gems=False, through=(), **options):
        command = [*through, *self.command(source, [*([] if gems else ["--disable-gems"]), *flags])]
        chosen = ["--record", features] if features else []
        profile = record(self.folder, command, "--quiet", *chosen, *run_options, **options)
        return Recorded(profile.path, profile.run, textwrap.dedent(source))

    def with_module(self, source, **options):
        """Runs a program that starts the profiler itself, and may write profile.vms."""
        flags = ["--disable-gems", "-w", "-I", BUILD / "lib/vmscope/ruby", "-rvmscope"]
        run = execute(*self.command(source, flags), cwd=self.folder, **options)
        return Recorded(self.folder / "profile.vms", run, textwrap.dedent(source))


@pytest.fixture(params=RUBIES)
def ruby(request, tmp_path):
    return Ruby(request.param, tmp_path)


@pytest.fixture
def old_ruby(tmp_path):
    return Ruby("3.1", tmp_path)


@pytest.fixture
def new_ruby(tmp_path):
    return Ruby("4.0", tmp_path)


@pytest.fixture(params=["calls", "samples"])
def mode(request):
    """The two sources of time."""
    return request.param
