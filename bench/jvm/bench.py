"""The cost of recording a JVM, beside the JDK's flight recorder."""

import os
import tempfile
import zipfile
from pathlib import Path

from measure import DEPS, ROOT, interleave, profiled, show, timed

JDKS = {"17": Path("/usr/lib/jvm/java-17-openjdk-amd64"), "25": DEPS / "jdk-25/lib/jvm"}
# Libraries of which the JDK has a copy, and which both versions of javac accept.
LIBRARIES = ("/joptsimple/", "/org/commonmark/")
ROUNDS = int(os.environ.get("VMSCOPE_BENCH_ROUNDS", "6"))


def unpack_libraries(folder: Path) -> list[str]:
    with zipfile.ZipFile(JDKS["25"] / "lib/src.zip") as sources:
        return [
            sources.extract(name, folder)
            for name in sources.namelist()
            if name.endswith(".java") and any(library in name for library in LIBRARIES)
        ]


def measure(name: str, java: Path, program: list[str | Path], folder: Path) -> None:
    profile = folder / "profile.vms"
    flight = f"-XX:StartFlightRecording=settings=profile,filename={folder / 'flight.jfr'}"
    variants = {
        "bare": timed([java, *program]),
        "default": timed(profiled(profile, [java, *program])),
        "jfr": timed([java, flight, *program]),
    }
    rounds = interleave(variants, ROUNDS)
    show(f"{name}: default / unprofiled", rounds.ratio("default", "bare"), at_most=1.03)
    show(f"{name}: JFR's `profile` / unprofiled", rounds.ratio("jfr", "bare"))


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        classes = folder / "classes"
        javac: list[str | Path] = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", classes]
        javac += ["-nowarn", "-proc:none", *unpack_libraries(folder / "sources")]
        timed([JDKS["17"] / "bin/javac", "-d", classes, ROOT / "bench/jvm/Orders.java"])()
        for version, home in JDKS.items():
            java = home / "bin/java"
            measure(f"HotSpot {version}, javac", java, javac, folder)
            measure(f"HotSpot {version}, orders", java, ["-cp", classes, "Orders"], folder)


if __name__ == "__main__":
    main()
