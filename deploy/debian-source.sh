#!/bin/bash
# Unpacks Debian's source packages into DIRECTORY/NAME, unless they are there. It changes nothing of the machine's.
set -euo pipefail
if (($# < 2)); then
  echo "usage: $0 DIRECTORY NAME..." >&2
  exit 2
fi
mkdir -p "$1"
cd "$1"
shift

missing=()
for name in "$@"; do
  [[ -d $name ]] || missing+=("$name")
done
((${#missing[@]})) || exit 0

work=$(mktemp -d "$PWD/.apt.XXXXXX")
trap 'rm -r "$work"' EXIT
mkdir -p "$work/lists/partial"
# The machine's own mirror and release.
keys=/usr/share/keyrings/debian-archive-keyring.gpg
apt-get indextargets --no-release-info --format "deb-src [signed-by=$keys]"' $(REPO_URI) $(RELEASE) main' \
  "Release: $(. /etc/os-release && echo "$VERSION_CODENAME")" 'Component: main' | sort -u >"$work/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
  -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
(cd "$work" && "${apt[@]}" source --download-only --only-source "${missing[@]}")
for name in "${missing[@]}"; do
  dpkg-source -q --no-check -x "$work/$name"_*.dsc "$work/$name"
  mv "$work/$name" "$name"
done
