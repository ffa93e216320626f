#!/bin/bash
# Installs whatever a Debian 12 or 13 machine lacks to build and test shaderd. --lint adds the linters, --clang that
# compiler, --windows what the Windows build and its tests need, and --chroot what makes a Debian 13 chroot.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  g++ cmake ninja-build ccache pkg-config git file dpkg-dev patchelf python3
  libgrpc++-dev libprotobuf-dev libprotozero-dev protobuf-compiler protobuf-compiler-grpc
  spirv-tools spirv-headers libspdlog-dev libfmt-dev libxxhash-dev libcli11-dev libsqlite3-dev libseccomp-dev
  libmimalloc-dev nlohmann-json3-dev libpugixml-dev libpng-dev
  glslang-tools libspirv-cross-c-shared-dev
  llvm-19 openssl libvulkan-dev vulkan-validationlayers mesa-vulkan-drivers libegl1 libgl1-mesa-dri
)
release=$(. /etc/os-release && echo "${VERSION_ID:-}")
if [[ $release == 12 ]]; then
  packages+=(catch2 glslang-dev)
else
  packages+=(libcatch2-dev)
fi
for option in "$@"; do
  case $option in
    --lint) packages+=(clang-format clang-tidy mypy g++-mingw-w64-x86-64-posix) ;;
    --clang) packages+=(clang) ;;
    --windows) packages+=(g++-mingw-w64-x86-64-posix wine wine64 xvfb make tcl lemon zip) ;;
    --chroot) packages+=(mmdebstrap rsync) ;;
    --forge) ;;  # forge needs nothing more than the tests do
    *) echo "usage: $0 [--lint] [--clang] [--windows] [--chroot]" >&2; exit 2 ;;
  esac
done

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})); then
  echo "Installing ${missing[*]}"
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

# Debian 12's lavapipe lacks descriptor indexing, and Debian has no ruff.
if command -v micromamba >/dev/null && [[ ! -x .deps/bin/ruff ]]; then
  echo "Installing lavapipe and ruff into .deps"
  micromamba create -y -q -p "$PWD/.deps" -c conda-forge mesa-lavapipe ruff
fi

# A later glslang keeps its syntax trees' headers to itself, so the build compiles a copy of its own.
if [[ $release != 12 ]]; then
  deploy/debian-source.sh .sources glslang
fi
