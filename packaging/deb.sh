#!/bin/sh
# deb.sh TREE FOLDER VERSION packs a tree that bundle.py has completed as a .deb, in FOLDER.
set -eu

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
mkdir "$root/DEBIAN"
cp -a "$1" "$root/usr"
chmod -R u=rwX,go=rX "$root"
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
cat >"$root/DEBIAN/control" <<END
Package: vmscope
Version: $3
Architecture: amd64
Maintainer: The vmscope project
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: libc6 (>= 2.28)
Suggests: cmake, build-essential, ca-certificates
Section: devel
Priority: optional
Description: A profiler for language virtual machines
 Profiles Lua, LuaJIT, Ruby, Python, Raku and Java, and any VM that links its library.
END
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$2" >/dev/null
