import subprocess

import pytest
from harness import BUILD, Profile


@pytest.fixture
def written(tmp_path):
    """Makes a profile of known contents with tests/read/write_profile.c."""

    def write(*arguments, name="profile.vms"):
        path = tmp_path / name
        with path.open("wb") as out:
            writer = BUILD / "tests/read/read_write_profile"
            subprocess.run([writer, *arguments], stdout=out, check=True)
        return Profile(path)

    return write
