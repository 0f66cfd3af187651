"""Compiles and records the Java programs of tests/e2e/jvm/programs."""

import fcntl
import hashlib
from pathlib import Path

from harness import BUILD, JAVAC, JAVAS, execute, record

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
