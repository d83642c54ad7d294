#!/bin/sh
# Usage: static.sh x86-64|arm64|armhf [MESON_FLAG...]
# Builds build-static/ARCH/cpuwhy, with its NOTICES and the workloads for guests beside it.
set -eu
cd "$(dirname "$0")/.."

MOST_BYTES=5000000
PACKAGES="libc6-dev linux-libc-dev libbpf-dev libtraceevent-dev libelf-dev libdw-dev libiberty-dev
          libzstd-dev zlib1g-dev liblzma-dev libbz2-dev libbz2-1.0 libutf8proc-dev"

name=$1
shift
case $name in
x86-64) debian=amd64 triplet=x86_64-linux-gnu family=x86_64 ;;
arm64) debian=arm64 triplet=aarch64-linux-gnu family=aarch64 ;;
armhf) debian=armhf triplet=arm-linux-gnueabihf family=arm ;;
*) echo "static.sh: no architecture '$name'; there are x86-64, arm64 and armhf" >&2 && exit 2 ;;
esac
out=$PWD/build-static/$name
sysroot=$out/sysroot
libraries=$sysroot/usr/lib/$triplet

# A cross compiler looks in its own copy of the C library before the sysroot, which has the newer.
cross_file() {
    cat <<END
[host_machine]
system = 'linux'
cpu_family = '$family'
cpu = '$family'
endian = 'little'

[binaries]
c = ['$triplet-gcc', '--sysroot=$sysroot', '-B$libraries',
     '-isystem$sysroot/usr/include/$triplet', '-isystem$sysroot/usr/include']
ar = '$triplet-gcc-ar'
strip = '$triplet-strip'
pkgconfig = 'pkgconf'

[properties]
sys_root = '$sysroot'
pkg_config_libdir = '$libraries/pkgconfig'
needs_exe_wrapper = true

[built-in options]
c_args = ['-include', '$out/bundled.h', '-ffunction-sections', '-fdata-sections',
          '-fno-inline-functions', '-fno-align-loops', '-fno-align-functions', '-fno-align-jumps']
c_link_args = ['-static', '-Wl,--gc-sections', '-Wl,--eh-frame-hdr']
END
}

# It is set up again whenever the recipe changes, because Meson reads a cross file only once.
recipe=$({ cat tools/static.sh tools/notices.sh && echo "$out $*"; } | cksum)
if [ "$(cat "$out/recipe" 2>/dev/null)" != "$recipe" ]; then
    rm -rf "$out"
    # shellcheck disable=SC2086 # several words
    tools/unpack.sh $debian "$sysroot" $PACKAGES
    tools/notices.sh header "$sysroot" "$triplet" >"$out/bundled.h"
    cross_file >"$out/cross.ini"
    meson setup "$out/meson" --cross-file "$out/cross.ini" -Dprefer_static=true -Doptimization=2 \
        -Db_lto=false -Db_staticpic=false -Ddebug=false \
        -Dbabeltrace=disabled -Dsqlite=disabled -Dncurses=disabled "$@"
    echo "$recipe" >"$out/recipe"
fi

rm -f "$out/cpuwhy"
ninja -C "$out/meson" cpuwhy workload hot
cp "$out/meson/workload" "$out/meson/hot" "$out"
tools/notices.sh text "$sysroot" "$triplet" "$out/meson/cpuwhy.map" >"$out/NOTICES"
"$triplet-strip" -o "$out/stripped" "$out/meson/cpuwhy"
bytes=$(wc -c <"$out/stripped")
if [ "$bytes" -gt $MOST_BYTES ]; then
    echo "static.sh: cpuwhy for $name has $bytes bytes, and may have $MOST_BYTES" >&2
    exit 1
fi
mv "$out/stripped" "$out/cpuwhy"
echo "build-static/$name/cpuwhy: $bytes bytes"
