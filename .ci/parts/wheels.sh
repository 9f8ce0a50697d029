# Whether every dependency has a wheel for each system, as the table in docs/install.md says.
wrong=0

# check ROW UV_PLATFORM PIP_PLATFORM...
check() {
    local row=$1 lacking=() platforms=("${@:3}") name
    MACOSX_DEPLOYMENT_TARGET=15.0 pins "$2" >pins.txt
    # pip stops at the first package that it cannot find.
    until pip install --quiet --dry-run --no-deps --only-binary :all: --python-version 3.15 --target nowhere \
        "${platforms[@]/#/--platform=}" --requirement pins.txt 2>pip.log; do
        name=$(grep -oP 'No matching distribution found for \K[\w.-]+' pip.log) || { cat pip.log && return 1; }
        lacking+=("$name")
        sed -i "/^$name==/d" pins.txt
    done
    local found=${lacking[*]:-} documented
    documented=$(grep "^| $row |" "$WORK/source/docs/install.md" | cut -d '|' -f 3 | grep -oP '`\K[\w.-]+(?=`)' | xargs) || true
    echo "$row: ${found:+no wheel of }${found:-every wheel is there}"
    [[ $found == "$documented" ]] || { echo "docs/install.md says otherwise: '$documented'" && wrong=1; }
}

glibc() { seq -f "manylinux_2_%g_$1" 17 36; echo "manylinux2014_$1"; } # up to that of Debian 12

check 'Windows, x86-64' x86_64-pc-windows-msvc win_amd64
check 'Windows, ARM' aarch64-pc-windows-msvc win_arm64
check 'macOS 15, Apple silicon' aarch64-apple-darwin macosx_15_0_arm64
check 'macOS 15, Intel' x86_64-apple-darwin macosx_15_0_x86_64
mapfile -t tags < <(glibc x86_64)
check 'Linux, x86-64' x86_64-manylinux_2_36 "${tags[@]}"
mapfile -t tags < <(glibc aarch64)
check 'Linux, 64-bit ARM, such as Raspberry Pi OS 12' aarch64-manylinux_2_36 "${tags[@]}"
exit $wrong
