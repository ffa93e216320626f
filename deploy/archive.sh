#!/bin/bash
# Packs a finished build into an archive that an emulator can bundle, and prints its path.
#   deploy/archive.sh [BUILD [OUTPUT_DIRECTORY]]
# For Linux it holds every library but the C and C++ runtimes, so it runs on the system that built it or a later one.
set -euo pipefail
build=$(realpath "${1:-$(dirname "$0")/../build}")
output=$(realpath "${2:-$build}")
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
staging=$(mktemp -d)
trap 'rm -r "$staging"' EXIT

stage() {
  name=shaderd-$version-$1
  root=$staging/$name
  licences=$root/share/doc/shaderd/licences
  cmake --install "$build" --prefix "$root" --strip >/dev/null
  mkdir "$licences"
}

# These are compiled in, on every system.
add_licences() {
  for package in libcli11-dev nlohmann-json3-dev libprotozero-dev libfmt-dev libxxhash-dev spirv-headers spirv-tools \
    glslang-tools libspirv-cross-c-shared-dev libvulkan-dev "$@"; do
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
  done
}

pack_for_linux() {
  stage "linux-$(uname -m)"
  mkdir "$root/lib/shaderd"
  # The Vulkan loader has to be the machine's own, to find its drivers.
  mapfile -t needed < <(ldd "$root"/bin/* | awk '$2 == "=>" { print $3 }' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|vulkan|shaderd.*)\.so')
  cp "${needed[@]}" "$root/lib/shaderd"
  patchelf --set-rpath '$ORIGIN' "$root"/lib/shaderd/*
  patchelf --set-rpath '$ORIGIN/../lib/shaderd:$ORIGIN/../lib' "$root"/bin/*
  mapfile -t packages < <(realpath "${needed[@]}" | sed 's|^/usr|*|' | xargs dpkg-query --search | cut -d: -f1 | sort -u)
  add_licences "${packages[@]}"
  tar -C "$staging" --owner=0 --group=0 --use-compress-program='gzip -1' -cf "$output/$name.tar.gz" "$name"
  echo "$output/$name.tar.gz"
}

pack_for_windows() {
  stage windows-x86_64
  # Import libraries in the form that MSVC and clang-cl take.
  for exports in "$build"/lib/*.def; do
    llvm-dlltool-19 -m i386:x86-64 -d "$exports" -l "$root/lib/$(basename "$exports" .def).lib"
  done
  add_licences libprotobuf-dev libspdlog-dev libsqlite3-dev libmimalloc-dev libpugixml-dev libpng-dev zlib1g \
    mingw-w64-common gcc-mingw-w64-base
  rm -f "$output/$name.zip"
  (cd "$staging" && zip -qr "$output/$name.zip" "$name")
  echo "$output/$name.zip"
}

if [[ -e $build/bin/shaderd.exe ]]; then
  pack_for_windows
else
  pack_for_linux
fi
