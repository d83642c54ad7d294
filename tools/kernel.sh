#!/bin/sh
# Usage: kernel.sh METAPACKAGE FILE
# Puts the kernel image that a Debian metapackage stands for in FILE, and installs nothing.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/lists/partial"
# Lists of its own are up to date, need no privilege, and leave the system's alone.
apt="-qq -oDir::State::Lists=$scratch/lists -oDir::Cache=$scratch -oAPT::Sandbox::User=root"
# shellcheck disable=SC2086 # $apt is several words
(
    cd "$scratch"
    apt-get $apt update
    apt-get $apt download "$(apt-cache $apt depends "$1" | sed -n 's/^ *Depends: \(linux-image.*\)/\1/p')"
    dpkg-deb --fsys-tarfile ./*.deb | tar x --wildcards './boot/vmlinuz-*'
)
mkdir -p "$(dirname "$2")"
cp "$scratch"/boot/vmlinuz-* "$2"
