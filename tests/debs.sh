#!/bin/sh
# usage: debs.sh FOLDER PACKAGE...
#
# Unpacks Debian's packages of servers into a folder.  To install them would also start them.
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
apt-get download -qq "$@"
for package in ./*.deb; do
	dpkg-deb -x "$package" .
	rm "$package"
done
touch "done"
