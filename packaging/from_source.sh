#!/usr/bin/env bash
# from_source.sh RUNTIME EXECUTABLE TREE builds the command and one adapter into the folder TREE,
# with the system's compiler and libraries. pip and Bundler run it for an install from git.
set -euo pipefail

runtime=$1 executable=$2 tree=$3
root=$(realpath "$(dirname "$0")/..")
missing=()

# need WHAT DEBIAN_PACKAGE TEST...
need() {
    "${@:3}" &>/dev/null || missing+=("  $1 (on Debian: $2)")
}

has_program() { command -v "$1"; }
has_compiler() { has_program "${compiler[0]}"; }
has_header() { echo "#include <$1>" | "${compiler[@]}" -E -; }

read -ra compiler <<<"${CC:-cc}"
generator=Ninja
has_program ninja >/dev/null || generator="Unix Makefiles"

need "a C compiler" build-essential has_compiler
[[ $generator == Ninja ]] || need "make or ninja" make has_program make
for row in cmake:cmake pkg-config:pkg-config node:nodejs npm:npm protoc-c:protobuf-c-compiler; do
    need "the program ${row%:*}" "${row#*:}" has_program "${row%:*}"
done
if has_program pkg-config >/dev/null; then
    for row in glib-2.0:libglib2.0-dev sqlite3:libsqlite3-dev zlib:zlib1g-dev libdw:libdw-dev \
        jansson:libjansson-dev libprotobuf-c:libprotobuf-c-dev; do
        need "the library ${row%:*}" "${row#*:}" pkg-config --exists "${row%:*}"
    done
fi
if has_compiler >/dev/null; then
    need "the library libiberty" libiberty-dev has_header libiberty/demangle.h
fi
if ((${#missing[@]})); then
    printf '%s\n' "vmscope cannot be built from source, because these are missing:" \
        "${missing[@]}" "Install them, or use a package that is already built." >&2
    exit 1
fi

# Inside the sources, relative paths are the same in every copy, so ccache can be of use.
build=$(mktemp -d "$root/build-XXXXXX")
trap 'rm -rf "$build"' EXIT
cmake -S "$root" -B "$build" -G "$generator" -DCMAKE_BUILD_TYPE="${CMAKE_BUILD_TYPE:-Release}" \
    -DCMAKE_C_FLAGS_RELEASE="-O2 -DNDEBUG" -DVMSCOPE_ONLY_ADAPTER="$runtime" \
    -DVMSCOPE_"${runtime^^}"_EXECUTABLES="$executable"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
cmake --install "$build" --prefix "$build/installed" >/dev/null
rm -rf "$tree"
"$root/packaging/language_tree.sh" "$build/installed" "$tree"
