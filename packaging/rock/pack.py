"""pack.py TREE FOLDER VERSION LAUNCHER packs a portable tree as a binary rock, in FOLDER.

LuaRocks deploys bin/ and lua/, and leaves the tree in the rock's own folder, as `native`.
"""

import hashlib
import shutil
import sys
import tempfile
from pathlib import Path

ROCKSPEC = """\
package = "vmscope"
version = "{version}"
source = {{url = "file://vmscope"}}
description = {{summary = "A profiler for language virtual machines", license = "MIT"}}
supported_platforms = {{"linux"}}
dependencies = {{"lua >= 5.1, < 5.6"}}
build = {{type = "none"}}
"""


def manifest(path: Path) -> str:
    """A Lua value: a file's checksum, or a table of what a folder holds."""
    if path.is_file():
        return f'"{hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()}"'
    entries = (f'["{entry.name}"] = {manifest(entry)},\n' for entry in sorted(path.iterdir()))
    return "{\n" + "".join(entries) + "}"


def main(tree: str, folder: str, release: str, launcher: str) -> None:
    version = f"{release}-1"
    with tempfile.TemporaryDirectory() as temporary:
        rock = Path(temporary)
        shutil.copytree(tree, rock / "native")
        (rock / "bin").mkdir()
        shutil.copy(launcher, rock / "bin/vmscope")
        (rock / "lua").mkdir()
        module = Path(__file__).with_name("vmscope.lua").read_text()
        (rock / "lua/vmscope.lua").write_text(module.replace("@VERSION@", version))
        (rock / f"vmscope-{version}.rockspec").write_text(ROCKSPEC.format(version=version))
        (rock / "rock_manifest").write_text(f"rock_manifest = {manifest(rock)}\n")
        name = f"{folder}/vmscope-{version}.linux-x86_64"
        shutil.move(shutil.make_archive(name, "zip", rock), f"{name}.rock")


if __name__ == "__main__":
    main(*sys.argv[1:])
