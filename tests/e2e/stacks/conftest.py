import pytest
from native_programs import build_library


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("native"), "-g")
