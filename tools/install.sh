#!/bin/sh
# Usage: install.sh install|uninstall BUILD PREFIX
# The one list of what is installed, for make, Meson and the Debian package. It puts it all under
# $DESTDIR, and only reads BUILD.
set -eu

action=$1 build=$2 prefix=${3%/}
source=$(dirname "$0")/..
root=${DESTDIR:-}$prefix

case $3 in
[!/]* | '' | *[[:space:]\"\'\\\$%\&\|]*)
    echo "install.sh: PREFIX must be an absolute path that a systemd unit can hold, not '$3'" >&2
    exit 2
    ;;
esac

# place FILE PATH [MODE]
place() {
    if [ "$action" = install ]; then
        install -D -T -m "${3:-644}" "$1" "$root/$2"
    else
        rm -f "$root/$2"
    fi
}

place_unit() {
    place "$@"
    [ "$action" != install ] || sed -i "s|/usr/local/bin/|$prefix/bin/|" "$root/$2"
}

place "$build/cpuwhy" bin/cpuwhy 755
place "$source/dist/cpuwhy.bash" share/bash-completion/completions/cpuwhy
place_unit "$source/dist/cpuwhy.service" lib/systemd/system/cpuwhy.service
place "$source/dist/cpuwhy.sysusers" lib/sysusers.d/cpuwhy.conf
place_unit "$source/dist/watch.conf" share/cpuwhy/watch.conf
place "$source/dist/alerts.yml" share/cpuwhy/alerts.yml
for file in "$source"/*.md "$source/LICENSE" "$source"/docs/*.md "$source"/docs/*.png; do
    place "$file" "share/doc/cpuwhy/${file#"$source/"}"
done

if [ "$action" = install ] && [ ! -f "$build/docs/cpuwhy.1" ]; then
    echo "install.sh: no manual pages, because $build was set up without scdoc" >&2
else
    for file in "$source"/docs/*.scd; do
        page=$(basename "$file" .scd)
        place "$build/docs/$page" "share/man/man${page##*.}/$page"
    done
fi

if [ "$action" = install ]; then
    echo "Installed $root/bin/cpuwhy"
else
    for folder in share/cpuwhy share/doc/cpuwhy/docs share/doc/cpuwhy; do
        [ ! -d "$root/$folder" ] || rmdir --ignore-fail-on-non-empty "$root/$folder"
    done
    echo "No cpuwhy is left in $root/"
fi
