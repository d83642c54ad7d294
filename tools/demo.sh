#!/bin/sh
# Usage: demo.sh BUILD
# Traces four workloads on this machine, and lets cpuwhy explain each.
set -eu

build=$1
sudo=
if ! "$build/cpuwhy" doctor --json | grep -q '"can_trace":true'; then
    if [ "$(id -u)" = 0 ] || ! command -v sudo >/dev/null; then
        "$build/cpuwhy" doctor
        exit 1
    fi
    echo "Tracing the kernel needs root, so cpuwhy runs under sudo."
    sudo=sudo
fi

scene() {
    printf '\n=== %s\n\n' "$1"
    shift
    echo "\$ ${sudo:+sudo }$build/cpuwhy -- $build/workload $*"
    $sudo "$build/cpuwhy" -- "$build/workload" "$@"
}

scene "Eight threads that all want to run, on two CPUs" spin --threads 8 -d 2
scene "A worker that waits for a lock, whose holder sleeps" lock -d 2
if [ "$(nproc)" -ge 2 ]; then
    scene "A busy thread, and a neighbour that keeps interrupting it" storm -d 2
fi
scene "Steady work, for which top shows anything from 0% to 100% (10 s)" periodic -d 10

printf '\n=== The same trace, second by second\n\n'
# shellcheck disable=SC2016 # the shell under sudo expands it, with its own HOME
trace=$($sudo sh -c 'echo "${XDG_CACHE_HOME:-$HOME/.cache}"')/cpuwhy/last.trace
cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)
echo "\$ ${sudo:+sudo }$build/cpuwhy cpus -C $cpu --interval 1s -d 10 -i $trace"
$sudo "$build/cpuwhy" cpus -C "$cpu" --interval 1s -d 10 -i "$trace"

printf '\nNow try it on whatever this machine is doing: sudo %s/cpuwhy\n' "$build"
