"""The build backend that pip calls to install from source. It needs no other Python package."""

from __future__ import annotations

import io
import platform
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import wheel_file
from wheel_file import NAME, ROOT

SOURCES = "CMakeLists.txt LICENSE pyproject.toml adapters cmake include packaging src web".split()


def _tag() -> str:
    """The wheel has the adapter of this Python alone, so no other may take it from pip's cache."""
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    return f"{python}-{python}{sys.abiflags}-linux_{platform.machine()}"


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    folder = Path(metadata_directory, f"{NAME}.dist-info")
    folder.mkdir()
    for name, text in wheel_file.description(_tag()).items():
        (folder / name).write_text(text)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if sys.platform != "linux":
        sys.exit("vmscope runs only on Linux")
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree")
        build = subprocess.run([ROOT / "packaging/from_source.sh", "python", sys.executable, tree])
        # The script has given the reason, and a traceback would bury it.
        if build.returncode:
            sys.exit(build.returncode)
        return wheel_file.write(tree, Path(wheel_directory), _tag())


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def if_source(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if entry.name.endswith(("/node_modules", "/__pycache__")) else entry

    path = Path(sdist_directory, f"{NAME}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in SOURCES:
            archive.add(ROOT / name, f"{NAME}/{name}", filter=if_source)
        metadata = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        metadata.size = len(wheel_file.METADATA)
        archive.addfile(metadata, io.BytesIO(wheel_file.METADATA.encode()))
    return path.name
