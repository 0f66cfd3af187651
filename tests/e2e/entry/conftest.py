from pathlib import Path

import pytest
from harness import JAVAC, execute, record

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The profile of the javac that has put the classes of the programs beside it."""
    folder = tmp_path_factory.mktemp("classes")
    quickly = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
    return record(folder, [JAVAC, *quickly, "-d", ".", *PROGRAMS.glob("*.java")], "--quiet")


@pytest.fixture
def shows(compiled):
    return ["-cp", compiled.path.parent, "Shows"]


@pytest.fixture
def build(tmp_path):
    def run(name, *flags):
        execute("cc", "-D_GNU_SOURCE", PROGRAMS / f"{name}.c", "-o", tmp_path / name, *flags)
        return tmp_path / name

    return run
