#!/bin/sh
# usage: debs.sh FOLDER PACKAGE...
#
# Unpacks Debian's packages into a folder, and changes nothing else: to install a server would also
# start it.  They are for this machine, or for the architecture in ARCH.
set -eu

folder=$1
shift
[ ! -e "$folder/done" ] || exit 0
if ! command -v apt-get >/dev/null; then
	echo "Not unpacking $*: there is no apt-get." >&2
	exit 0
fi
echo "Unpacking $* into $folder" >&2
mkdir -p "$folder"
cd "$folder"
architecture=${ARCH:-$(dpkg --print-architecture)}
mkdir -p apt/partial
for action in update download; do
	# shellcheck disable=SC2046
	apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
		-o Dir::State::Lists="$PWD/apt" -o Dir::Cache="$PWD/apt" -o Dir::State::Status=/dev/null \
		-o APT::Sandbox::User="$(id -un)" "$action" $([ "$action" = update ] || echo "$@")
done
rm -r apt
for package in ./*.deb; do
	dpkg-deb -x "$package" .
	rm "$package"
done
touch "done"
