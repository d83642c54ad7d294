#!/bin/sh
# Usage: unpack.sh ARCHITECTURE[/RELEASE] FOLDER PACKAGE...
# Unpacks Debian packages of any architecture into a new FOLDER, without their dependencies, and
# installs nothing. FOLDER/packages gives each one's name, source package and source version.
# Of a kernel's metapackage it takes only the image that it stands for. A RELEASE other than
# this machine's comes from the same mirror.
set -eu

suite=$1 architecture=${1%/*}
folder=$(realpath -m "$2")
shift 2

# Lists of its own are up to date, need no privilege, and leave the system's alone.
state=$(realpath -m "$(dirname "$0")/../build-static/apt/$suite")
mkdir -p "$state/lists/partial" "$(dirname "$folder")"
cat >"$state/config" <<END
APT::Architecture "$architecture";
#clear APT::Architectures;
APT::Architectures { "$architecture"; };
APT::Sandbox::User "root";
#clear APT::Update;
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State::Lists "$state/lists";
Dir::State::status "/dev/null";
Dir::Cache "$state";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "srcpkgcache.bin";
END
if [ "$suite" != "$architecture" ]; then
    # shellcheck disable=SC1091,SC2016 # the system's file; APT expands them
    apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Component: main' \
        "Release: $(. /etc/os-release && echo "$VERSION_CODENAME")" |
        sed -n "1s|.*|deb & ${suite#*/} main|p" >"$state/sources.list"
    cat >>"$state/config" <<END
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "/dev/null";
END
fi
# Lists serve for an hour.
if [ -z "$(find "$state" -name updated -mmin -60)" ]; then
    apt-get -qq -c "$state/config" update
    touch "$state/updated"
fi

scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
for package in "$@"; do
    shift
    case $package in
    linux-image-*)
        image=$(apt-cache -c "$state/config" depends "$package" |
            sed -n 's/^ *Depends: \(linux-image.*\)/\1/p')
        package=${image:-$package}
        ;;
    esac
    set -- "$@" "$package"
done
apt-get -qq -c "$state/config" download "$@"

mkdir root
for file in *.deb; do
    case $file in
    linux-image-*)
        # The modules come after it, and take far longer to decompress than all the rest.
        dpkg-deb --fsys-tarfile "$file" 2>/dev/null |
            tar x -C root --occurrence --wildcards './boot/vmlinuz-*'
        mv root/boot/vmlinuz-* root/vmlinuz
        ;;
    *) dpkg-deb -x "$file" root ;;
    esac
    # shellcheck disable=SC2016 # dpkg-deb expands them
    dpkg-deb --showformat '${Package} ${source:Package} ${source:Version}\n' -W "$file" >>root/packages
done
rm -rf "$folder"
mv root "$folder"
