"""Other projects can take the library in each of the documented ways."""

from pathlib import Path

import pytest
from harness import BUILD, ROOT, execute, record

HERE = Path(__file__).parent
HOST = HERE / "outside/host.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = [["cc", "-std=c99", *STRICT], ["c++", "-x", "c++", "-std=c++11", *STRICT]]


def calls_counted_in(program, **options):
    return record(program.parent, [program], "--quiet", **options).of("greet")


def build_outside_project(folder, *settings):
    execute("cmake", "-S", HERE / "outside", "-B", folder, "-G", "Ninja", *settings)
    execute("cmake", "--build", folder, timeout=600)
    return [calls_counted_in(folder / name) for name in ("host_c", "host_cpp")]


@pytest.mark.parametrize("compiler", COMPILERS, ids=["c", "c++"])
def test_pkg_config_gives_the_flags(prefix, tmp_path, compiler):
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"), "LD_LIBRARY_PATH": str(prefix / "lib")}
    flags = execute("pkg-config", "--cflags", "--libs", "vmscope", env=env).stdout.split()
    execute(*compiler, HOST, *flags, "-o", tmp_path / "host")
    assert "[libvmscope.so.1]" in execute("readelf", "--dynamic", tmp_path / "host").stdout
    assert calls_counted_in(tmp_path / "host", env=env) == 3


def test_find_package_gives_both_libraries(prefix, tmp_path):
    assert build_outside_project(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}") == [3, 3]


def test_fetch_content_builds_the_library_alone(tmp_path):
    revision = execute("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip()
    settings = [f"-DREPOSITORY={ROOT.as_uri()}", f"-DREVISION={revision}"]
    assert build_outside_project(tmp_path, *settings) == [3, 3]
    assert not (tmp_path / "_deps/vmscope-build/vmscope").exists()


def test_the_vendored_pair_needs_nothing_else(prefix, tmp_path):
    vendor = prefix / "share/vmscope/vendor"
    library = tmp_path / "vmscope.o"
    execute(
        "cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-c", vendor / "vmscope.c", "-o", library
    )
    for compiler in COMPILERS:
        sources = ["-DVENDORED", f"-I{vendor}", HOST, "-x", "none", library]
        execute(*compiler, *sources, "-pthread", "-o", tmp_path / "host")
        assert calls_counted_in(tmp_path / "host") == 3


def test_the_library_exports_exactly_the_pinned_symbols():
    library = BUILD / "lib/libvmscope.so"
    listing = execute("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout
    pinned = (HERE / "exported_symbols.txt").read_text().split()
    assert sorted(listing.split()) == pinned
    assert all(name.startswith("vms_") for name in pinned)


def test_an_object_built_with_probes_disabled_needs_no_symbol_of_the_library(tmp_path):
    reader = (ROOT / "include/vmscope/reader.h").read_text()
    exported = (HERE / "exported_symbols.txt").read_text().split()
    probes = [name for name in exported if f"{name}(" not in reader]
    source = tmp_path / "probes.c"
    addresses = ", ".join(f"(void *){name}" for name in probes)
    source.write_text(f"#include <vmscope/vmscope.h>\nvoid *probes[] = {{{addresses}}};\n")

    def needed(*flags):
        execute("cc", "-c", f"-I{ROOT}/include", *flags, source, "-o", tmp_path / "probes.o")
        return execute("nm", "--undefined-only", "--just-symbols", tmp_path / "probes.o").stdout

    assert set(probes) <= set(needed().split())
    assert "vms_" not in needed("-DVMS_DISABLE")


def test_the_library_needs_only_libc(prefix):
    headers = execute("objdump", "--private-headers", prefix / "lib/libvmscope.so").stdout
    needed = [line.split()[1] for line in headers.splitlines() if "NEEDED" in line]
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
