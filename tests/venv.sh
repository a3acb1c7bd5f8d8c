#!/bin/sh
# usage: venv.sh FOLDER REQUIREMENTS
#
# Makes a Python environment, unless the one that is there was made from the same requirements.
set -eu

cmp -s "$2" "$1/requirements.txt" && exit 0
echo "Installing $2 into $1" >&2
/usr/bin/python3 -m venv "$1"
"$1/bin/pip" install -q -r "$2"
cp "$2" "$1/requirements.txt"
