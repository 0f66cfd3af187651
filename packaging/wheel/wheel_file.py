"""wheel_file.py TREE FOLDER packs a portable tree as a wheel, in FOLDER.

The tree goes under the environment's prefix, so the command is the native program and finds its
files as in any installation. A copy of the module goes in site-packages.
"""

import base64
import csv
import hashlib
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VERSION = re.findall(r'define VMS_VERSION "(.*)"', (ROOT / "include/vmscope/base.h").read_text())[0]
NAME = f"vmscope-{VERSION}"
PORTABLE_TAG = "py3-none-manylinux_2_28_x86_64"
METADATA = f"""\
Metadata-Version: 2.1
Name: vmscope
Version: {VERSION}
Summary: A profiler for language virtual machines
License: MIT; share/doc/vmscope has the licences of any bundled libraries
Requires-Python: >=3.11
"""


def description(tag: str) -> dict[str, str]:
    """The files of the .dist-info folder, but for RECORD."""
    return {
        "METADATA": METADATA,
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: vmscope\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[pytest11]\nvmscope = pytest_vmscope\n",
        "LICENSE": (ROOT / "LICENSE").read_text(),
    }


def _files(tree: Path) -> Iterator[tuple[str, Path]]:
    yield "pytest_vmscope.py", HERE / "pytest_vmscope.py"
    for file in sorted(tree.glob("lib/vmscope/python/vmscope/*.*")):
        yield f"vmscope/{file.name}", file
    yield f"{NAME}.data/scripts/vmscope", tree / "bin/vmscope"
    for file in sorted(tree.rglob("*")):
        if file.is_file() and file.parent != tree / "bin":
            yield f"{NAME}.data/data/{file.relative_to(tree)}", file


def write(tree: Path, folder: Path, tag: str) -> str:
    """Gives the name of the wheel."""
    path = folder / f"{NAME}-{tag}.whl"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(path, "w") as wheel:

        def store(name: str, content: bytes, is_executable: bool = False) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if is_executable else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.writerow([name, f"sha256={digest.decode()}", len(content)])

        for name, file in _files(tree):
            store(name, file.read_bytes(), bool(file.stat().st_mode & 0o100))
        # pip removes only those folders that have a file directly in them.
        store(f"{NAME}.data/data/share/vmscope/version", f"{VERSION}\n".encode())
        for name, text in description(tag).items():
            store(f"{NAME}.dist-info/{name}", text.encode())
        rows.writerow([f"{NAME}.dist-info/RECORD", "", ""])
        store(f"{NAME}.dist-info/RECORD", record.getvalue().encode())
    return path.name


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]), PORTABLE_TAG)
