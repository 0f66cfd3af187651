import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import DEPS, LUAS, PYTHONS, ROOT, RUBIES, execute
from report import chromium
from report.browsing import Page

# pytest imports these tests without their folder on the path.
sys.path.append(str(Path(__file__).parent))
pytest.register_assert_rewrite("roots")

from roots import Root  # noqa: E402

# One of each from Debian and one from conda-forge. Every version would take twice as long to build.
RUNTIMES = {
    "LUA": [LUAS["5.4"], LUAS["5.5"]],
    "RUBY": [RUBIES["3.1"], RUBIES["4.0"]],
    "PYTHON": [PYTHONS["3.11"], PYTHONS["3.15"]],
}


@pytest.fixture(scope="session")
def cheap_builds(tmp_path_factory):
    """The variables of builds that do not optimise, and share what they compile."""
    base = tmp_path_factory.getbasetemp()
    return {
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CCACHE_DIR": str(base / "ccache"),
        "CCACHE_BASEDIR": str(base),
        "CCACHE_DEPEND": "1",
        "CCACHE_NOCOMPRESS": "1",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
        "TMPDIR": str(base),
    }


@pytest.fixture(scope="session")
def packages(tmp_path_factory, cheap_builds):
    """A folder with the five packages, whose sources and build tree are gone."""
    if "VMSCOPE_PACKAGES" in os.environ:
        return Path(os.environ["VMSCOPE_PACKAGES"]).resolve()
    folder = tmp_path_factory.mktemp("built")
    clone = folder / "clone"
    execute("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    settings = [f"-DVMSCOPE_{name}_EXECUTABLES={';'.join(all)}" for name, all in RUNTIMES.items()]
    execute(clone / "scripts/package", *settings, env=cheap_builds, timeout=1800)
    (clone / "build-portable/packages").rename(folder / "packages")
    shutil.rmtree(clone)
    return folder / "packages"


@pytest.fixture(scope="session")
def debian(packages, tmp_path_factory):
    """The minimal Debian of scripts/test-packages, with the packages in /packages."""
    folder = tmp_path_factory.mktemp("debian") / "root"
    execute("cp", "--archive", "--reflink=auto", DEPS / "packaging/root", folder)
    shutil.copytree(packages, folder / "packages")
    assert not list(folder.glob("usr/bin/*gcc*")) and not list(folder.glob("usr/lib/*/libglib*"))
    yield Root(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def page():
    driver = chromium.launch()
    yield Page(driver)
    driver.quit()
