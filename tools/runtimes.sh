#!/bin/sh
# Usage: runtimes.sh FOLDER
# Installs there, from conda-forge, the versions of run times that Debian does not have, and py-spy.
set -eu

folder=$1
if ! command -v micromamba >/dev/null; then
    echo "Without micromamba, only this system's own run times are tested."
    exit 0
fi
while read -r name package; do
    [ -d "$folder/$name/bin" ] ||
        micromamba create --quiet --yes --prefix "$folder/$name" --channel conda-forge "$package" >/dev/null
done <<END
python3.8 python=3.8
python3.9 python=3.9
python3.10 python=3.10
python3.12 python=3.12
python3.13 python=3.13
python3.14 python=3.14
py-spy py-spy
java21 openjdk=21
node18 nodejs=18
node20 nodejs=20
node22 nodejs=22
node24 nodejs=24
go go-nocgo
go1.19 go-nocgo=1.19
END
