#!/bin/sh
# usage: conda.sh FOLDER PACKAGE...
#
# Makes an environment from conda-forge, unless the one that is there has the same packages.
# Without a tool for that it only says so, and the tests that need the packages are skipped.
set -eu

folder=$1
shift
[ "$(cat "$folder/wanted" 2>/dev/null)" != "$*" ] || exit 0
if ! tool=$(command -v micromamba || command -v mamba || command -v conda); then
	echo "Not installing $*: there is no micromamba, mamba or conda." >&2
	exit 0
fi
echo "Installing $* into $folder" >&2
rm -rf "$folder"
"$tool" create -q -y -p "$folder" --override-channels -c conda-forge "$@"
echo "$*" >"$folder/wanted"
