"""Compiles and records the Java programs of tests/e2e/jvm/programs."""

import fcntl
import hashlib
from pathlib import Path

from harness import BUILD, JAVAC, JAVAS, execute, record, vmscope

PROGRAMS = Path(__file__).resolve().parent / "jvm/programs"


def compiled():
    """The folder of their classes. One javac serves all tests, since each run costs seconds."""
    sources = sorted(PROGRAMS.rglob("*.java"))
    digest = hashlib.sha256(b"".join(bytes(path) + path.read_bytes() for path in sources))
    folder = BUILD / "tests/java" / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            quick = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
            execute(JAVAC, *quick, "-Xlint:all", "-Werror", "-d", folder, *sources)
            (folder / "done").touch()
    return folder


def java_command(version, main_class, *arguments, flags=()):
    return [JAVAS[version], *flags, "-cp", compiled(), main_class, *arguments]


def record_java(folder, version, main_class, *arguments, flags=(), options=(), **keywords):
    """`flags` are the JVM's, and `options` are those of `vmscope run`."""
    command = java_command(version, main_class, *arguments, flags=flags)
    return record(folder, command, *options, **keywords)


def line_of(main_class, text):
    lines = (PROGRAMS / f"{main_class}.java").read_text().split("\n")
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def rows_with_idle(profile, sql):
    """With the JVM's own threads, and with waits for work."""
    output = vmscope("query", "--idle", profile.path, sql).stdout
    rows = (line.split("\t") for line in output.splitlines())
    return [tuple(int(field) if field.isdigit() else field for field in row) for row in rows]
