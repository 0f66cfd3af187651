"""Runs the built command on real runtimes. A runtime that is missing fails its tests."""

import os
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VMSCOPE_BUILD", ROOT / "build"))
DEPS = Path(os.environ.get("VMSCOPE_DEPS", Path.home() / ".cache/vmscope"))
VMSCOPE = BUILD / "vmscope"
# Put this before a command to have perf_event_open refused, as it is in most containers.
WITHOUT_PERF = BUILD / "tests/tools/without_perf"

LUAS = {
    "5.1": "/usr/bin/lua5.1",
    "5.3": "/usr/bin/lua5.3",
    "5.4": "/usr/bin/lua5.4",
    "5.5": str(DEPS / "lua-5.5/bin/lua"),
}
LUAJITS = {"debian": "/usr/bin/luajit", "openresty": str(DEPS / "luajit-openresty/bin/luajit")}
RUBIES = {"3.1": "/usr/bin/ruby", "4.0": str(DEPS / "ruby-4.0/bin/ruby")}
PYTHONS = {"3.11": "/usr/bin/python3"} | {
    version: str(DEPS / f"python-{version}/bin/python")
    for version in ("3.12", "3.13", "3.14", "3.15")
}
FREE_THREADED_PYTHON = str(DEPS / "python-3.14t/bin/python")
# For tests of code that is the same in every version.
OLDEST_AND_NEWEST_PYTHONS = {version: PYTHONS[version] for version in ("3.11", "3.15")}
RAKU = "/usr/bin/raku"
# Each has java, javac, jar, jcmd and jfr in its bin/.
JDKS = {"17": Path("/usr/lib/jvm/java-17-openjdk-amd64"), "25": DEPS / "jdk-25/lib/jvm"}
JAVAS = {version: str(home / "bin/java") for version, home in JDKS.items()}
# The oldest, whose classes every JVM can run.
JAVAC = str(JDKS["17"] / "bin/javac")


def execute(*command, status=0, env=None, timeout=300, **options):
    """Runs a command and checks its exit status, unless `status` is None."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        env=os.environ | (env or {}),
        timeout=timeout,
        **options,
    )
    if status is not None and result.returncode != status:
        # Not an assertion, so that a crash is never given another try.
        # A runtime's crash report gives the cause first, and then runs on for pages.
        errors = result.stderr
        errors = errors if len(errors) < 9000 else f"{errors[:7000]}\n[...]\n{errors[-2000:]}"
        output = f"{result.stdout[-2000:]}\n{errors}"
        raise RuntimeError(f"{command} exited with {result.returncode}\n{output}")
    return result


def vmscope(*arguments: object, **options: object) -> subprocess.CompletedProcess[str]:
    return execute(VMSCOPE, *arguments, **options)


def _typed(field):
    if field == "NULL":
        return None
    for convert in (int, float):
        try:
            return convert(field)
        except ValueError:
            pass
    return field


@dataclass
class Profile:
    path: Path
    run: subprocess.CompletedProcess | None = None

    def rows(self, sql):
        output = vmscope("query", self.path, sql).stdout
        return [tuple(map(_typed, line.split("\t"))) for line in output.split("\n")[:-1]]

    def value(self, sql):
        [(value,)] = self.rows(sql)
        return value

    def of(self, function, column="calls"):
        """A column of `functions`, summed over those of one name; None if there is none."""
        name = function.replace("'", "''")
        return self.value(f"select sum({column}) from functions where function = '{name}'")

    def report(self, *options):
        return vmscope("report", self.path, *options).stdout


def record(folder, command, *run_options, name="profile.vms", **options):
    """Profiles `command`, with `folder` as its working directory."""
    path = Path(folder) / name
    options.setdefault("cwd", folder)
    return Profile(path, vmscope("run", "-o", path, *run_options, "--", *command, **options))


def assert_shares_agree(measure, points, most_runs=6):
    """`measure` gives two dictionaries of times: those reported, and the true ones.

    A short run has few samples, so runs are pooled until every share is within `points`. Chance
    evens out that way, and a bias does not.
    """
    sums = Counter(), Counter()
    for _ in range(most_runs):
        for total, times in zip(sums, measure(), strict=True):
            whole = sum(times.values())
            total.update({name: time / whole for name, time in times.items()})
        reported, truth = ({name: 100 * n / s.total() for name, n in s.items()} for s in sums)
        if all(abs(reported[name] - truth[name]) <= points for name in truth):
            return
    assert reported == pytest.approx(truth, abs=points)
