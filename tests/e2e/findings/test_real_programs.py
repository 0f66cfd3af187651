"""On real programs, the planted problem is among the first three findings, and none is false."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from findings.recording import PROGRAMS, job, under_load
from harness import LUAJITS, LUAS, PYTHONS, RUBIES, vmscope
from servers.serving import DJANGO, HEALTHY_LOAD, RAILS, Server

PYTHON, NEW_PYTHON = PYTHONS["3.11"], PYTHONS["3.13"]
RUBY, NEW_RUBY = RUBIES["3.1"], RUBIES["4.0"]
LUA, LUAJIT = LUAS["5.4"], LUAJITS["debian"]

FASTAPI = Server(
    PROGRAMS / "shop_api.py",
    (PYTHON, "-m", "uvicorn", "--uds=socket", "--no-access-log", "shop_api:app"),
)
PUMA = Server(
    PROGRAMS / "counter.ru", ("/usr/bin/puma", "-t", "4:4", "-b", "unix://socket", "counter.ru")
)
LIBUV = Server(PROGRAMS / "pages.lua", (LUAJIT, "pages.lua"))
PYTEST = (PYTHON, "-m", "pytest", "-q", "-pno:cacheprovider", "-pno:rerunfailures", "suite.py")
LUACHECK = ("/usr/bin/luacheck", "--no-config", "--no-cache", "--only", "0", "-qqq", "--")
PENLIGHT = [f"/usr/share/lua/5.1/pl/{name}.lua" for name in ("xml", "tablex", "stringx", "Date")]
CALLS, LIVE = ("--record", "calls"), ("--record", "live")

N_PLUS_ONE = "planted: a query for each"
QUEUE = {"global-lock": "queue"}  # True wherever two threads have script code to run.
PACED = {"mostly-waiting": "time.sleep"}
LIGHT_LOAD = {"too-little-data": "samples"}


@dataclass(frozen=True)
class Program:
    record: Callable
    planted: str | None = None  # The rule that must find it.
    marker: str | None = None  # A text on the line that the finding must point at.
    words: str = ""  # A pattern for its sentence.
    # The other findings that are true of it, each with a pattern for its sentence.
    also_true: dict = field(default_factory=dict)


SERVERS = {
    "rails, a query for each row": Program(
        under_load(RAILS, ("/ping", "/index", "/joined"), 25),
        "database-line",
        N_PLUS_ONE,
        also_true=QUEUE | {"collector-share": "collector"},
    ),
    "rails, healthy": Program(
        under_load(RAILS, HEALTHY_LOAD, 15, pause=0.1),
        also_true=QUEUE | {"database-line": "of PostsController#joined "},
    ),
    "django, a query for each row": Program(
        under_load(DJANGO, ("/ping", "/index", "/joined"), 25), "database-line", N_PLUS_ONE
    ),
    "django, counted queries": Program(
        under_load(DJANGO, ("/ping", "/index", "/joined"), 10, options=CALLS),
        "many-queries",
        N_PLUS_ONE,
        "for each call of index",
    ),
    "django, a quadratic search": Program(
        under_load(DJANGO, ("/ping", "/tags"), 200),
        "dominant-function",
        "planted: a quadratic search",
    ),
    "django, a slow upstream": Program(
        under_load(DJANGO, ("/ping", "/remote"), 150),
        "mostly-waiting",
        "planted: a slow upstream",
        "time.sleep",
    ),
    "django, a query for each request": Program(
        under_load(DJANGO, HEALTHY_LOAD, 10, options=CALLS, pause=0.05)
    ),
    "fastapi, healthy": Program(
        under_load(FASTAPI, ("/ping", "/items"), 20, pause=0.2), also_true=QUEUE
    ),
    "fastapi, script work on threads": Program(
        under_load(FASTAPI, ("/price",), 20, clients=4),
        "global-lock",
        "planted: script work",
        also_true={"dominant-function": "^price "},
    ),
    "fastapi, a held lock": Program(
        under_load(FASTAPI, ("/reserve",), 100, clients=4),
        "lock-contention",
        "planted: a lock",
        r"Lock at shop_api.py:\d+",
        QUEUE,
    ),
    "fastapi, a blocked loop": Program(
        under_load(FASTAPI, ("/quote",), 40, clients=4), "blocked-loop", "planted: a wait that"
    ),
    "puma, a held mutex": Program(
        under_load(PUMA, ("/count",), 100, clients=4),
        "lock-contention",
        "planted: a lock",
        also_true=QUEUE,
    ),
    "libuv, healthy": Program(under_load(LIBUV, ("/ping",), 20, pause=0.2), also_true=LIGHT_LOAD),
    "libuv, a leak": Program(
        under_load(LIBUV, ("/remember",), 60, options=(*LIVE, "--census", "0.3"), pause=0.2),
        "heap-growth",
        "planted: a list",
        also_true=LIGHT_LOAD,
    ),
}

# In the usual temporary folder, pytest would spend its time on clearing what earlier runs left.
XDIST = (*PYTEST, "-n2", "--basetemp=scratch")
TEST_RUNNERS = {
    "pytest-xdist, healthy": Program(job(*XDIST, "-k", "report")),
    "pytest-xdist, a fixed wait": Program(
        job(*XDIST, "-k", "upload"), "mostly-waiting", "planted: a fixed wait"
    ),
    "minitest, healthy": Program(
        job(NEW_RUBY, "suite.rb"),
        also_true={"dominant-line": "ReportTest", "collector-share": "collector"},
    ),
    "busted, a quadratic search": Program(
        job(LUA, "/usr/bin/busted", "suite_spec.lua"),
        "dominant-function",
        "planted: a quadratic search",
    ),
}

BUILDS = {
    "rake, slow steps": Program(
        job("/usr/bin/rake", "-f", "build.rake", "serial"),
        "mostly-waiting",
        "planted: a slow step",
        "system",
    ),
    "rake, healthy": Program(
        job("/usr/bin/rake", "-f", "build.rake", "pages"),
        also_true={"dominant-line": "^Line 15 ", "collector-share": "collector"},
    ),
    "sphinx, healthy": Program(
        job(PYTHON, "-m", "sphinx", "-qC", "-j2", "-Dextensions=sphinx.ext.autodoc", ".", "html"),
        also_true={"long-pause": "stopped", "collector-share": "collector"},
    ),
    "luacheck, healthy": Program(job(LUAS["5.1"], *LUACHECK, *PENLIGHT)),
    "luacheck, a compiler that cannot keep up": Program(
        job(LUAJIT, *LUACHECK, *PENLIGHT), "compiler-share"
    ),
}

DATA_JOBS = {
    "active record, counted queries": Program(
        job(RUBY, "orders_job.rb", options=CALLS),
        "many-queries",
        N_PLUS_ONE,
        "all in one call of Object#export",
    ),
    "luasql, a query for each item": Program(
        job(LUA, "stock_job.lua"),
        "database-line",
        N_PLUS_ONE,
        also_true={"database-line": "^Line 12 "},
    ),
    "luasql, a database that grows in memory": Program(
        job(LUA, "archive_job.lua"), "outside-heap", also_true={"mostly-waiting": "sleep"}
    ),
    "a mapped file": Program(
        job(NEW_PYTHON, "mapped_job.py", options=LIVE),
        "outside-heap",
        also_true=LIGHT_LOAD
        | {"dominant-function": "^(<module>|mmap)", "dominant-line": "^Line 8 "},
    ),
    "numpy, a large array": Program(
        job(PYTHON, "distances_job.py", options=LIVE),
        "heap-holder",
        "distances = ",
        also_true={
            "allocation-churn": "^Line 7 ",
            "dominant-function": "^(numpy|<module>)",
            "dominant-line": "^Line (9|11) ",
            "mostly-waiting": "time.sleep",
        },
    ),
    "multiprocessing, healthy": Program(
        job(NEW_PYTHON, "pool_job.py"), also_true={"dominant-function": "find_longest_match"}
    ),
    "downloads on threads": Program(
        job(NEW_PYTHON, "download_job.py"), "mostly-waiting", "planted: a slow source"
    ),
    "deepcopy in a loop": Program(
        job(NEW_PYTHON, "settings_job.py"), "dominant-function", "planted: a costly call"
    ),
    "two leaking workers": Program(
        job(NEW_PYTHON, "leaking_workers.py", options=(*LIVE, "--census", "0.5")),
        "heap-growth",
        "planted: the larger leak",
        "Another process grows too",
        PACED,
    ),
    "two leaking workers, by default": Program(
        job(NEW_PYTHON, "leaking_workers.py"), "heap-growth", None, "in process 2 ", PACED
    ),
    "a worker that is mostly idle": Program(
        job(NEW_PYTHON, "idle_job.py"), also_true=PACED | LIGHT_LOAD
    ),
    "a leak at a line that also makes garbage": Program(
        job(LUA, "sessions_job.lua", options=LIVE),
        "heap-growth",
        "planted: kept by sessions",
        also_true={"dominant-function": "^render "},
    ),
    "a leak of a few long strings": Program(
        job(RUBY, "replies_job.rb", options=(*LIVE, "--census", "0.3")),
        "heap-growth",
        "planted: kept for ever",
        also_true={"mostly-waiting": "sleep", "allocation-churn": "^Line 10 "},
    ),
    "garbage that awaits collection": Program(
        job(RUBY, "garbage_job.rb", options=LIVE),
        also_true={"dominant-function": "^String#", "allocation-churn": "^Line 4 "},
    ),
}

ALL = SERVERS | TEST_RUNNERS | BUILDS | DATA_JOBS


def source_line(folder, file, line):
    return (folder / file).read_text().splitlines()[line - 1] if file and line else ""


@pytest.mark.statistical
@pytest.mark.parametrize("name", ALL)
def test_the_planted_problem_is_found_and_no_finding_is_false(tmp_path, name):
    program = ALL[name]
    profile = program.record(tmp_path)
    findings = profile.rows("select rule, file, site_line, what from findings")
    summary = profile.report() + profile.report("--view", "findings")

    def is_planted(rule, file, line, what):
        is_there = not program.marker or program.marker in source_line(tmp_path, file, line)
        return rule == program.planted and is_there and re.search(program.words, what)

    if program.planted:
        assert any(is_planted(*each) for each in findings[:3]), summary
    for rule, file, line, what in findings:
        is_listed = rule in program.also_true and re.search(program.also_true[rule], what)
        assert is_listed or is_planted(rule, file, line, what), summary

    # SQL counts idle time and the report does not, which must change no finding.
    shown = vmscope("report", profile.path, "--view", "findings").stdout
    assert re.findall(r"\[([a-z-]+)\]$", shown, re.MULTILINE) == [rule for rule, *_ in findings]
    assert all(what in shown for *_, what in findings)
