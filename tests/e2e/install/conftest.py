import fcntl
import os
import shutil

import pytest
from harness import LUAS, ROOT, execute


def build_and_ship(folder):
    """Leaves a moved installation and the packages in `folder`, with no clone or build tree."""
    clone, build = folder / "clone", folder / "build"
    execute("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    # No optimisation and one adapter keep this quick.
    settings = ["CMAKE_BUILD_TYPE=None", "VMSCOPE_ONLY_ADAPTER=lua"]
    settings.append(f"VMSCOPE_LUA_EXECUTABLES={LUAS['5.4']}")
    execute("cmake", "-S", clone, "-B", build, "-G", "Ninja", *(f"-D{each}" for each in settings))
    execute("cmake", "--build", build, timeout=1200)
    execute("cmake", "--install", build, "--prefix", folder / "first place")
    execute("cpack", "-B", folder / "packages", cwd=build)
    shutil.rmtree(clone)
    shutil.rmtree(build)
    shutil.rmtree(folder / "packages/_CPack_Packages")
    (folder / "first place").rename(folder / "moved")


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """Built once from the last commit, however many workers pytest has."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shipped"
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "moved").exists():
            build_and_ship(folder)
    return folder


@pytest.fixture(scope="session")
def prefix(shipped):
    return shipped / "moved"
