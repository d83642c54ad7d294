#!/bin/sh
# Usage: demo.sh BUILD
# Traces a few workloads on this machine, and lets cpuwhy explain each.
set -eu

build=$1
checkup=$("$build/cpuwhy" doctor --json)
case $checkup in
*'"can_trace":true'*) sees_kernel=true ;;
*'"backend":"user"'*) sees_kernel=false ;;
*)
    "$build/cpuwhy" doctor
    if [ "$(id -u)" = 0 ] || ! command -v sudo >/dev/null; then
        exit 1
    fi
    echo "This user may trace nothing here, so the demo runs under sudo."
    exec sudo "$0" "$build"
    ;;
esac

show() {
    printf '\n=== %s\n\n' "$1"
    shift
    echo "\$ $build/cpuwhy $*"
    "$build/cpuwhy" "$@"
}

last=${XDG_CACHE_HOME:-$HOME/.cache}/cpuwhy/last.trace
before=${last%/*}/demo-before.trace

if $sees_kernel; then
    show "A slow server: what limits it, and what the fix would gain" -- "$build/workload" shop -d 1
    mv "$last" "$before"
    trap 'rm -f "$before"' EXIT
    show "The same server with that fix" -- "$build/workload" shop -d 1 --fixed
    show "What the fix did gain" diff --limit 2 "$before" "$last"
    show "A stall: one late cycle in two hundred" stalls --limit 1 -- "$build/workload" control -d 2
else
    show "Eight threads that all want to run, on two CPUs" -- "$build/workload" spin --threads 8 -d 2
fi
show "A program that spends 60, 30 and 10% in three functions" profile -- "$build/hot" 1000
show "Steady work, for which top shows anything from 0% to 100% (10 s)" \
    -- "$build/workload" periodic -d 10

cpu=$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)
show "The same trace, second by second" \
    cpus -C "$cpu" --interval 1s -d 10 "$last"

$sees_kernel || printf '\nWith root, the demo also shows the gain of a fix, and a stall.'
printf '\nNow try it on whatever this machine is doing: sudo %s/cpuwhy\n' "$build"
