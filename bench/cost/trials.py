"""What is measured on each runtime: the programs, the peers, the goals and the time allowed."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cost import results as names
from measure import BUILD, DEPS, ROOT, ROUNDS_FOR_AN_INTERVAL, Variant, profiled, timed
from turns import Program

Command = list[str | Path]

WORKLOADS = ROOT / "bench/workloads"
LUA = "/usr/bin/lua5.4"
EMPTY_LUA = "`lua5.4 -e x=1`"

# Large differences need few rounds, which leaves the time to the small ones.
MORE, SOME = 12, ROUNDS_FOR_AN_INTERVAL


@dataclass
class Figure:
    """`compute` is given one round's times of `variants`."""

    name: str
    variants: tuple[str, ...]
    compute: Callable[..., float]
    goal: float | None = None


def ratio(variant: str, goal: float | None = None) -> Figure:
    return Figure(variant, (variant, names.PLAIN), lambda ours, plain: ours / plain, goal)


def against(name: str, variant: str, peer: str, goal: float) -> Figure:
    return Figure(name, (variant, peer), lambda ours, theirs: ours / theirs, goal)


def added(feature: str, variant: str, peer: str, goal: float) -> Figure:
    return Figure(
        names.added_against(feature, peer),
        (variant, peer, names.PLAIN),
        lambda ours, theirs, plain: (ours - plain) / (theirs - plain),
        goal,
    )


# A trial gives each figure whose variants it has, in this order.
FIGURES = [
    Figure(names.PLAIN, (names.PLAIN,), float),
    ratio(names.DEFAULT, goal=1.02),
    ratio(names.INTERRUPTS),
    *map(ratio, (names.JP, names.STACKPROF, names.RBSPY, names.PY_SPY, names.JFR)),
    ratio(names.PAUSED, goal=1.01),
    *map(ratio, (names.CALLS, names.EMPTY_HOOK, names.RUBY_PROF, names.CPROFILE)),
    *map(ratio, (names.LIVE, names.MEMRAY, names.PROBES, names.RAKU_PROFILE)),
    against("`calls`, against the hook that does nothing", names.CALLS, names.EMPTY_HOOK, 1.10),
    against("vmscope, against `raku --profile`", names.PROBES, names.RAKU_PROFILE, 1),
    added("calls", names.CALLS, names.RUBY_PROF, goal=0.25),
    added("calls", names.CALLS, names.CPROFILE, goal=0.33),
    added("live", names.LIVE, names.MEMRAY, goal=0.20),
]


@dataclass
class Trial:
    """One program, run in every variant once a round until `seconds` are used up. The `variants`
    take turns. The `spies` would make up for the samples that they missed, so they run alone."""

    program: str
    seconds: float
    folder: Path
    command: Command
    status: int = 0
    env: Mapping[str, str] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=lambda: FIGURES)
    variants: dict[str, Program] = field(default_factory=dict)
    spies: dict[str, Variant] = field(default_factory=dict)
    limits: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.add(names.PLAIN, self.command)

    def variants_and_spies(self) -> list[str]:
        return [*self.variants, *self.spies]

    def add(self, name: str, command: Command, rounds: int | None = None, **env: str) -> None:
        """With `rounds`, the variant runs only in the first so many."""
        self.variants[name] = Program(command, {**self.env, **env}, self.status)
        if rounds:
            self.limits[name] = rounds

    def record(self, name: str, rounds: int | None = None) -> None:
        """The name of each variant of vmscope has its options between backticks."""
        options = name.partition("`")[2].rstrip("`").split()
        # A file for each, so that none pays for removing a larger profile of another.
        output = self.folder / f"{len(self.variants)}.vms"
        self.add(name, profiled(output, self.command, *options), rounds)

    def add_small_costs(self) -> None:
        self.record(names.DEFAULT)
        self.record(names.PAUSED)
        self.add(names.INTERRUPTS, self.command, LD_PRELOAD=f"{BUILD}/bench/floor/interrupts.so")

    def spy(self, name: str, spy: Command, rounds: int) -> None:
        """py-spy and rbspy may fail when the program ends between two samples, so their status
        is ignored, and their output must have stacks instead. `spy` ends with its output option."""
        stacks = self.folder / "stacks.txt"
        words = ["sh", "-c", '"$@" || true', "sh", *map(str, [*spy, stacks, "--", *self.command])]

        def run() -> float:
            stacks.unlink(missing_ok=True)
            seconds = timed(words)()
            if ";" not in stacks.read_text():
                raise RuntimeError(f"{name} recorded no stacks")
            return seconds

        self.spies[name], self.limits[name] = run, rounds


def empty_program(folder: Path, command: Command, seconds: float) -> Trial:
    figures = [
        Figure(
            names.ADDED_MS, (names.DEFAULT, names.PLAIN), lambda ours, plain: 1e3 * (ours - plain)
        ),
        Figure(
            f"Time added, against all of {EMPTY_LUA}",
            (names.DEFAULT, names.PLAIN, EMPTY_LUA),
            lambda ours, plain, lua: (ours - plain) / lua,
            goal=2,
        ),
    ]
    trial = Trial(names.EMPTY_PROGRAM, seconds, folder, command, figures=figures)
    trial.record(names.DEFAULT)
    trial.add(EMPTY_LUA, [LUA, "-e", "x=1"])
    return trial


def lua(folder: Path) -> Iterator[Trial]:
    for trial in (
        Trial("luacheck", 90, folder, [LUA, WORKLOADS / "luacheck.lua"], status=1),
        Trial("dkjson", 80, folder, [LUA, WORKLOADS / "dkjson.lua", "40"]),
    ):
        trial.add_small_costs()
        trial.record(names.CALLS, MORE)
        hooked: Command = [LUA, "-lempty_hook", *trial.command[1:]]
        trial.add(names.EMPTY_HOOK, hooked, MORE, LUA_CPATH=f"{BUILD}/bench/lua/?.so;;")
        yield trial
    yield empty_program(folder, [LUA, "-e", "x=1"], 2)


def luajit(folder: Path) -> Iterator[Trial]:
    program = "/usr/bin/luajit"
    for trial in (
        Trial("luacheck", 90, folder, [program, WORKLOADS / "luacheck.lua"], status=1),
        Trial("dkjson", 50, folder, [program, WORKLOADS / "dkjson.lua", "100"]),
    ):
        trial.add_small_costs()
        trial.add(names.JP, [program, "-jp=fi1,/dev/null", *trial.command[1:]])
        yield trial
    yield empty_program(folder, [program, "-e", "x=1"], 2)


def ruby(folder: Path) -> Iterator[Trial]:
    old, document = "/usr/bin/ruby", ROOT / "bench/ruby/document.rb"
    trial = Trial("RDoc on 3.1", 190, folder, [old, document])
    trial.add_small_costs()
    trial.record(names.CALLS, MORE)
    trial.add(names.EMPTY_HOOK, trial.command, MORE, RUBYOPT=f"-r{BUILD}/bench/ruby/empty_hook")
    trial.add(names.STACKPROF, [*trial.command, "stackprof"], MORE)
    trial.add(names.RUBY_PROF, [*trial.command, "ruby-prof"], SOME)
    rbspy: Command = [DEPS / "rbspy/bin/rbspy", "record", "--silent", "--rate", "100"]
    rbspy += ["--format", "collapsed", "--raw-file", folder / "raw.gz", "--file"]
    trial.spy(names.RBSPY, rbspy, MORE)
    yield trial

    new = DEPS / "ruby-4.0/bin/ruby"
    trial = Trial("RDoc on 4.0 with YJIT", 30, folder, [new, "--yjit", document])
    trial.record(names.DEFAULT)
    yield trial
    yield empty_program(folder, [old, "-e", "x=1"], 8)


def live_objects(name: str, folder: Path, *program: str | Path) -> Trial:
    """vmscope follows Python's own allocators as well as malloc, so memray is asked to as well."""
    python = DEPS / "pandas/bin/python"
    trial = Trial(name, 45, folder, [python, *program], env={"OPENBLAS_NUM_THREADS": "1"})
    trial.limits[names.PLAIN] = SOME
    trial.record(names.LIVE, SOME)
    memray: Command = [python, "-m", "memray", "run", "-qfo", folder / "memray.bin"]
    trial.add(names.MEMRAY, [*memray, "--trace-python-allocators", *program], SOME)
    return trial


def python(folder: Path) -> Iterator[Trial]:
    program, workloads = DEPS / "python-3.13/bin/python", ROOT / "bench/python/workloads.py"
    py_spy: Command = [DEPS / "py-spy/bin/py-spy", "record", "--rate", "100", "-f", "raw", "-o"]
    for name in ("ast", "pydoc"):
        trial = Trial(name, 110, folder, [program, workloads, name, "8"])
        trial.add_small_costs()
        trial.record(names.CALLS, MORE)
        hook = str(BUILD / "bench/python/3.13")
        trial.add(names.EMPTY_HOOK, [*trial.command, "empty_hook"], MORE, PYTHONPATH=hook)
        cprofile: Command = [program, "-m", "cProfile", "-o", folder / "out.prof"]
        trial.add(names.CPROFILE, [*cprofile, *trial.command[1:]], SOME)
        trial.spy(names.PY_SPY, py_spy, MORE)
        yield trial
    yield live_objects("ast, a short run", folder, workloads, "ast", "3")
    yield live_objects("pandas", folder, ROOT / "bench/native/frames.py")
    yield live_objects("SQLite", folder, ROOT / "bench/native/queries.py")
    yield empty_program(folder, [program, "-c", "x=1"], 4)


def raku(folder: Path) -> Iterator[Trial]:
    program = "/usr/bin/raku"
    for name, size in (("orders", "2"), ("recursion", "30")):
        trial = Trial(name, 42, folder, [program, WORKLOADS / f"{name}.raku", size])
        trial.record(names.DEFAULT)
        trial.record(names.PROBES, SOME)
        peer: Command = [program, f"--profile={folder}/peer.sql", *trial.command[1:]]
        trial.add(names.RAKU_PROFILE, peer, SOME)
        yield trial


def unpack_java_libraries(jdk: Path, folder: Path) -> list[str]:
    """These are two libraries of which the JDK has a copy, and which javac 17 accepts."""
    with zipfile.ZipFile(jdk / "lib/src.zip") as sources:
        return [
            sources.extract(name, folder)
            for name in sources.namelist()
            if name.endswith(".java") and ("/joptsimple/" in name or "/org/commonmark/" in name)
        ]


def java(folder: Path) -> Iterator[Trial]:
    old, new = Path("/usr/lib/jvm/java-17-openjdk-amd64"), DEPS / "jdk-25/lib/jvm"
    classes = folder / "classes"
    timed([old / "bin/javac", "-d", classes, WORKLOADS / "Orders.java"])()
    javac: Command = [old / "bin/java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-nowarn"]
    javac += ["-d", classes, "-proc:none", *unpack_java_libraries(new, folder / "sources")]
    flight = f"-XX:StartFlightRecording=settings=profile,filename={folder}/flight.jfr"
    for trial in (
        Trial("javac on 17", 75, folder, javac),
        Trial("orders on 25", 30, folder, [new / "bin/java", "-cp", classes, "Orders"]),
    ):
        trial.record(names.DEFAULT)
        trial.add(names.JFR, [trial.command[0], flight, *trial.command[1:]], SOME)
        yield trial


RUNTIMES = {each.__name__: each for each in (lua, luajit, ruby, python, raku, java)}
