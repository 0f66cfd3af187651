# shellcheck shell=bash
# For scripts/bootstrap --aarch64: an emulator, and a sysroot of Debian's arm64 packages. Both are
# only unpacked, so the machine's own packages, architectures and binfmt_misc stay as they are.

# These come with all that they depend on.
aarch64_programs=(
    lua5.4 luajit python3.11 ruby3.1 dash lua-check liblua5.4-0 libstdc++6
    libglib2.0-0 libsqlite3-0 libjansson4 libprotobuf-c1 libdw1 libcurl4 libcmocka0
)
# These come alone, since they depend on compilers and tools that run on the machine itself.
aarch64_headers=(
    libglib2.0-dev libpcre2-dev libsqlite3-dev zlib1g-dev libjansson-dev libprotobuf-c-dev
    libdw-dev libelf-dev liblzma-dev libiberty-dev libcurl4-openssl-dev libcmocka-dev
    liblua5.4-dev libluajit-5.1-dev libpython3.11-dev ruby3.1-dev
)

unpack_aarch64() {
    local folder=$VMSCOPE_DEPS/aarch64 wanted="${aarch64_programs[*]} ${aarch64_headers[*]}"
    [[ -f $folder/.packages && $(<"$folder/.packages") == "$wanted" ]] && return 0
    say "unpacking an emulator and a sysroot for aarch64"
    local state=$folder/apt sysroot=$folder/sysroot archive link
    local apt=(apt-get -qq -o APT::Sandbox::User=root)
    local apt_arm64=(
        "${apt[@]}" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    )
    rm -rf "${folder:?}"
    mkdir -p "$state"/{lists,archives}/partial "$sysroot"
    touch "$state/status"
    "${apt_arm64[@]}" update
    "${apt_arm64[@]}" install -y --download-only --no-install-recommends "${aarch64_programs[@]}"
    (cd "$state/archives" && "${apt_arm64[@]}" download "${aarch64_headers[@]}")
    for archive in "$state"/archives/*.deb; do
        dpkg -x "$archive" "$sysroot"
    done
    find "$sysroot" -type l -lname '/*' | while read -r link; do
        ln -sfn "$sysroot$(readlink "$link")" "$link"
    done

    # It is static, so it ignores the LD_PRELOAD of the programs that it runs. The package has an
    # emulator for every processor, and tar stops at this one.
    (cd "$state" && "${apt[@]}" download qemu-user-static)
    tar -xO --occurrence ./usr/bin/qemu-aarch64-static >"$folder/qemu" \
        < <(dpkg --fsys-tarfile "$state"/qemu-user-static_*.deb 2>/dev/null)
    chmod +x "$folder/qemu"
    rm -r "$state"
    echo "$wanted" >"$folder/.packages"
}
