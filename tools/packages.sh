#!/bin/sh
# Usage: packages.sh install|check GROUP...
# Installs, or only names, the Debian packages of these groups that are missing. On another
# distribution it lists them.
set -eu

action=$1
shift
wanted=

# The machine's own compiler serves for its own architecture.
cross() {
    [ "$(dpkg --print-architecture 2>/dev/null)" = "$1" ] || wanted="$wanted gcc-$2"
}

# Any Java and any Node.js will do.
runtimes() {
    command -v javac >/dev/null || wanted="$wanted default-jdk-headless"
    command -v node >/dev/null || wanted="$wanted nodejs"
}

for group in "$@"; do
    case $group in
    build) wanted="$wanted gcc libc6-dev meson ninja-build pkgconf clang bpftool libbpf-dev
                   libtraceevent-dev libdw-dev libiberty-dev liblzma-dev libzstd-dev zlib1g-dev
                   libbabeltrace2-dev libsqlite3-dev
                   libncurses-dev libutf8proc-dev libcmocka-dev scdoc" ;;
    test) wanted="$wanted python3-pytest python3-pytest-xdist python3-zstandard linux-perf
                  trace-cmd rt-tests g++ musl-tools tmux lld dwz binutils-x86-64-linux-gnu
                  binutils-aarch64-linux-gnu binutils-arm-linux-gnueabihf" ;;
    deb) wanted="$wanted build-essential debhelper" ;;
    fresh) wanted="$wanted debootstrap git" ;;
    static-x86-64) cross amd64 x86-64-linux-gnu ;;
    static-arm64) cross arm64 aarch64-linux-gnu ;;
    static-armhf) cross armhf arm-linux-gnueabihf ;;
    guest) wanted="$wanted qemu-system-x86 qemu-system-arm cpio" ;;
    servers)
        wanted="$wanted mariadb-server-core mariadb-client-core sysbench wrk postgresql"
        runtimes
        ;;
    runtimes) runtimes; wanted="$wanted node-typescript" ;;
    consumers) wanted="$wanted sqlite3 protobuf-compiler" ;;
    browser) wanted="$wanted chromium" ;;
    fuzz) wanted="$wanted libclang-rt-dev llvm" ;;
    # eslint only recommends the three modules that it prints with.
    lint) wanted="$wanted clang-format clang-tidy flake8 mypy shellcheck node-typescript eslint
                  node-chalk node-strip-ansi node-text-table" ;;
    bench) wanted="$wanted python3 linux-perf libbpf-tools procps time mariadb-server-core
                   mariadb-client-core sysbench" ;;
    gains)
        wanted="$wanted python3 sqlite3 postgresql xz-utils coz-profiler perl git"
        wanted="$wanted bzip2 jq openssl pv"
        runtimes
        ;;
    *) echo "packages.sh: no group '$group'" >&2 && exit 2 ;;
    esac
done

set --
for package in $wanted; do
    status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) || true
    [ "$status" = installed ] || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "This needs your distribution's equivalents of these Debian packages: $*"
elif [ "$action" = check ]; then
    echo "If the build fails, install what is missing: sudo apt-get install $*"
else
    echo "Installing missing packages: $*"
    sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
fi
