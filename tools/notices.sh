#!/bin/sh
# Usage: notices.sh header SYSROOT TRIPLET
#        notices.sh text SYSROOT TRIPLET LINK_MAP
# Prints what a static binary holds: a C header for `cpuwhy --version`, or the text of NOTICES.
# The latter fails if the linker took code from an archive that is not listed here.
set -eu

action=$1 sysroot=$2 triplet=$3

# The Debian package, its archives, and the licence that applies, out of any choice that it offers.
LIBRARIES='libc6-dev libc|libm|libm-[0-9.]*|libmvec LGPL-2.1-or-later
libbpf-dev libbpf BSD-2-Clause
libtraceevent-dev libtraceevent LGPL-2.1-only
libdw-dev libdw|libelf LGPL-3.0-or-later
libiberty-dev libiberty LGPL-2.0-or-later, and GPL-2.0-or-later with a linking exception
libzstd-dev libzstd BSD-3-Clause
zlib1g-dev libz Zlib
libutf8proc-dev libutf8proc MIT, and the Unicode licence for its data
libbz2-1.0 libbz2 bzip2-1.0.6
liblzma-dev liblzma public domain'
# The compiler's own, which is not in the sysroot.
RUNTIME='libgcc|libgcc_eh'

summary() {
    echo "$LIBRARIES" | while read -r package _ licence; do
        echo "  $(sed -n "s/^$package //p" "$sysroot/packages"): $licence"
    done
    echo "  libgcc $("$triplet-gcc" -dumpfullversion): GPL-3.0-or-later WITH GCC-exception-3.1"
}

check_archives() {
    known=$(echo "$LIBRARIES" | cut -d' ' -f2 | paste -sd'|')
    linked=$(sed -n 's|^[^ (]*/\([^/(]*\)\.a(.*|\1|p' "$1" | sort -u)
    if [ -z "$linked" ] || echo "$linked" | grep -vxE "$known|$RUNTIME|libcore" >&2; then
        echo "notices.sh: $1 must name only the archives whose licences this script lists" >&2
        exit 1
    fi
}

section() {
    printf '\n\n======== %s ========\n\n' "$1"
    cat "$2"
}

if [ "$action" = header ]; then
    printf '%s\n' '#define CPUWHY_BUNDLED "\nMIT licence. This file also holds:" '\\
    summary | sed 's/.*/"\\n&" \\/'
    printf '%s\n' '"\nTheir notices, and how to relink it, are in the file NOTICES that comes with it."'
    exit
fi

check_archives "$4"
cat <<END
This build of cpuwhy for $triplet is linked statically with the libraries below, unmodified,
as Debian builds them. Each line gives the Debian source package, its version and its licence.

$(summary)

The libraries under the GNU Lesser General Public License, and their use, are covered by that
licence. You may change them, relink cpuwhy with your versions, and reverse engineer it to debug
such changes.

Source: \`apt-get source NAME=VERSION\` fetches a library's, on the Debian release it came from.

Relinking: in cpuwhy's source, run \`make static\`. Replace the library's archive in
build-static/ARCH/sysroot/usr/lib/$triplet, delete build-static/ARCH/meson/cpuwhy, and
run \`make static\` again.

Passing it on: the LGPL asks for more than this file. Whoever distributes the binary must also
supply, or offer in a way that the licence allows, the source of the LGPL libraries at the versions
above, and the source of this version of cpuwhy, which is what lets a recipient relink it. In a
consumer device, version 3 also asks for the means to install a relinked binary.
END
section cpuwhy "$(dirname "$0")/../LICENSE"
echo "$LIBRARIES" | while read -r package _; do
    section "$(sed -n "s/^$package //p" "$sysroot/packages")" "$sysroot/usr/share/doc/$package/copyright"
done
compiler=$(dpkg-query -S "$("$triplet-gcc" -print-libgcc-file-name)" | cut -d: -f1)
section libgcc "/usr/share/doc/$compiler/copyright"
# Debian's copyright files only refer to these.
for licence in LGPL-2 LGPL-2.1 LGPL-3 GPL-2 GPL-3; do
    section $licence /usr/share/common-licenses/$licence
done
