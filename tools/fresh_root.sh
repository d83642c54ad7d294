#!/bin/sh
# Usage: fresh_root.sh [MIRROR]
# Follows the README in a new, minimal Debian 12, as a user with sudo and a clone of the last
# commit. Then it tries the package from there in a second root, which has no compiler or library
# of the first. It needs root, and removes both.
# shellcheck disable=SC2016 # a root's shell expands those
set -eu

if [ "${1:-}" != --unshared ]; then
    roots=$(mktemp -d -p "${TMPDIR:-/var/tmp}" cpuwhy-roots.XXXXXX)
    # The mounts are the child's alone, so this cannot reach through them.
    trap 'rm -rf --one-file-system "$roots"' EXIT
    trap 'exit 1' HUP INT TERM
    unshare --mount --propagation private "$0" --unshared "$roots" "$@"
    echo "The README's commands, make install and the package work on a new system."
    exit
fi

source=$(realpath "$(dirname "$0")/..")
cd "$2"
shift 2
umask 022

# inside ROOT USER SCRIPT
inside() {
    env -i PATH=/usr/sbin:/usr/bin chroot "$1" runuser --login "$2" -c "set -eux; $3" </dev/null
}

mount_kernel() {
    mount --bind "$1" "$1"
    mount -t proc proc "$1/proc"
    mount -t sysfs -o ro sysfs "$1/sys"
}

debootstrap --variant=minbase --include=sudo bookworm builder "$@" >log || { cat log && exit 1; }
# How this machine reaches the mirror, and nothing else of it.
cp /etc/hosts builder/etc/
apt-config dump | sed -nE '/^Acquire::(https?::|Check-)/p' >builder/etc/apt/apt.conf.d/mirror
echo force-unsafe-io >builder/etc/dpkg/dpkg.cfg.d/throwaway
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin builder/usr/sbin/policy-rc.d # starts no service
echo 'user ALL=(ALL) NOPASSWD: ALL' >builder/etc/sudoers.d/user
chroot builder useradd --create-home user
cp -a builder bare

APT='apt() { sudo DEBIAN_FRONTEND=noninteractive apt-get -qq -y "$@" >/dev/null; }'

mount_kernel builder
git -C "$source" bundle create --quiet "$PWD/builder/tmp/source" HEAD
inside builder user "$APT"'
    apt update
    apt install --no-install-recommends git make
    git -c advice.detachedHead=false clone --quiet /tmp/source cpuwhy
    cd cpuwhy

    make demo
    sudo build/cpuwhy

    touch src/cli/main.c
    sudo make install
    (cd / && cpuwhy --version && test -s /usr/local/share/man/man1/cpuwhy.1)
    sudo make uninstall
    test -z "$(find /usr/local -name "*cpuwhy*")$(find . ! -user user)"

    make deb
    test -z "$(git status --porcelain)"'

cp builder/home/user/cpuwhy/build-deb/cpuwhy_*.deb bare/tmp/package.deb
mount_kernel bare
inside bare user "$APT"'
    apt update
    apt install --no-install-recommends /tmp/package.deb
    test -z "$(find /etc -name "*cpuwhy*")"

    sudo cpuwhy -d 2
    sudo cpuwhy record -o /tmp/sleep.trace -- sleep 0.2
    sudo cpuwhy waits -i /tmp/sleep.trace | grep nanosleep

    apt purge cpuwhy
    test -z "$(sudo find / -xdev -path /root/.cache -prune -o -name "*cpuwhy*" -print)"'
