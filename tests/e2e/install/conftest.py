import pytest
from harness import BUILD, execute


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("installed")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first place")
    return (folder / "first place").rename(folder / "moved")
