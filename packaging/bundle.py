"""bundle.py TREE TOOLCHAIN DEMANGLER makes an installed tree independent of the system's libraries.

It copies in the shared libraries of the two programs, with their licences. Then it checks that
every ELF file runs on the oldest glibc, and that what enters a profiled process needs nothing else.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

OLDEST_GLIBC = (2, 28)
PART_OF_GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread|resolv)|ld-linux.*)\.so\.\d")
SYSTEM_LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
BUNDLED = "lib/vmscope/bundled"
# Each program has its folder of libraries, and its search path. libcurl is apart because the
# command may load the system's, for debuginfod.
PROGRAMS = {
    "bin/vmscope": (BUNDLED, f"$ORIGIN/../{BUNDLED}"),
    "lib/vmscope/vmscope-push": (f"{BUNDLED}/push", "$ORIGIN/bundled:$ORIGIN/bundled/push"),
}
NOTICE = """\
The command uses these shared libraries, in lib/vmscope/bundled. You may replace any of them with
your own build. Their licences are in the folders beside this file. Each is conda-forge's build,
unchanged, and the package of that name holds the recipe and the patches.

libiberty: the demanglers of GCC {gcc}, linked into libdemangle.so
    Licence: LGPL-2.0-or-later, and GPL-2.0-or-later with a linking exception
    Source: the folder libiberty of that release of GCC
"""

Package = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_beyond_glibc(file: Path) -> list[str]:
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", file))
    return [name for name in names if not PART_OF_GLIBC.fullmatch(name)]


def copy_libraries(tree: Path, packages: list[Package], demangler: Path) -> list[Package]:
    """Gives the packages that it took from.

    The copies are of the downloads, because installing writes this machine's paths into libraries.
    """
    used, copied = {}, set()
    for program, (folder, search_path) in PROGRAMS.items():
        (tree / folder).mkdir()
        wanted = needed_beyond_glibc(tree / program)
        while wanted:
            name = wanted.pop()
            if name in copied:
                continue
            copied.add(name)
            source = demangler
            if name != demangler.name:
                [package] = [each for each in packages if f"lib/{name}" in each["files"]]
                used[package["name"]] = package
                source = Path(package["extracted_package_dir"], "lib", name)
            shutil.copyfile(source, tree / folder / name)
            wanted += needed_beyond_glibc(source)
        # RPATH comes before LD_LIBRARY_PATH, which is the profiled program's and may be anything.
        output_of("patchelf", "--force-rpath", "--set-rpath", search_path, tree / program)
    return [used[name] for name in sorted(used)]


def source_of(download: Path) -> str:
    for name in ("rendered_recipe.yaml", "meta.yaml"):
        recipe = download / "info/recipe" / name
        if recipe.exists() and (found := re.search(r"url:[-\s]+(\w+://\S+)", recipe.read_text())):
            return found[1]
    sys.exit(f"{download} does not say where its source is")


def copy_licences(folder: Path, used: list[Package], gcc: str) -> None:
    # The LGPL's third version is a supplement to the GPL, whose text elfutils leaves out.
    for owner, name in (("libiberty", "LGPL-2"), ("libiberty", "GPL-2"), ("elfutils", "GPL-3")):
        (folder / owner).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path("/usr/share/common-licenses", name), folder / owner / name)
    notice = NOTICE.format(gcc=gcc)
    for package in used:
        download = Path(package["extracted_package_dir"])
        # SQLite is in the public domain, with a blessing in place of a licence.
        if package["license"] != "blessing":
            shutil.copytree(
                download / "info/licenses", folder / package["name"], dirs_exist_ok=True
            )
        notice += f"{package['name']} {package['version']}, build {package['build']}\n"
        notice += f"    Licence: {package['license']}\n    Source: {source_of(download)}\n"
    (folder / "NOTICE").write_text(notice)


def elf_files(tree: Path) -> Iterator[Path]:
    for file in sorted(tree.rglob("*")):
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as content:
                if content.read(4) == b"\x7fELF":
                    yield file


def symbols(file: Path | str, kind: str) -> list[str]:
    return output_of("nm", "--dynamic", "--just-symbols", "--quiet", kind, file).split()


def faults_of(tree: Path) -> Iterator[str]:
    libc = {symbol.partition("@")[0] for symbol in symbols(SYSTEM_LIBC, "--defined-only")}
    for file in elf_files(tree):
        name = str(file.relative_to(tree))
        is_own = not name.startswith(BUNDLED)
        for symbol in symbols(file, "--undefined-only"):
            version = re.search(r"@GLIBC_(\d+)\.(\d+)", symbol)
            # A module links with any symbol undefined. One that the old glibc lacks has no version.
            is_newer = version and tuple(map(int, version.groups())) > OLDEST_GLIBC
            if is_newer or (is_own and symbol in libc):
                yield f"{name} needs {symbol}, which the oldest glibc does not have"
        if is_own and name not in PROGRAMS:
            if libraries := needed_beyond_glibc(file):
                yield f"{name} would bring {', '.join(libraries)} into a profiled process"
            if re.search(r"\(R(UN)?PATH\)", output_of("readelf", "--dynamic", file)):
                yield f"{name} has a search path for libraries"


def main(tree: Path, toolchain: Path, demangler: Path) -> None:
    packages = [json.loads(file.read_text()) for file in toolchain.glob("conda-meta/*.json")]
    [gcc] = [each["version"] for each in packages if each["name"].startswith("gcc_impl")]
    used = copy_libraries(tree, packages, demangler)
    copy_licences(tree / "share/doc/vmscope/bundled", used, gcc)
    if faults := list(faults_of(tree)):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
