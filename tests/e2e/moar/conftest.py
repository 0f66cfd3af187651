import fcntl
import os
import pickle
import shutil
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Gives what `make` returned when first called with a fresh copy of the programs.

    Rakudo is slow to start, so pytest's workers share each run.
    """
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def result_of(name, make):
        with open(shared / f"moar-{name}.pickle", "a+b") as kept:
            fcntl.flock(kept, fcntl.LOCK_EX)
            if not kept.seek(0, os.SEEK_END):
                folder = shutil.copytree(PROGRAMS, shared / f"moar-{name}", dirs_exist_ok=True)
                pickle.dump(make(folder), kept)
            kept.seek(0)
            return pickle.load(kept)

    return result_of


@pytest.fixture
def folder(tmp_path):
    """A copy of the programs, so that their file names are short."""
    return shutil.copytree(PROGRAMS, tmp_path / "programs")
