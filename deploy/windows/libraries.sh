#!/bin/bash
# Builds the libraries that shaderd needs for Windows into build-windows/libraries, from Debian 12's source packages.
# One that is there is not built again. OPTIMISE replaces -O2.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$here/../../build-windows"
cd "$here/../../build-windows"
prefix=$PWD/libraries
optimise=${OPTIMISE:--O2}
mingw=x86_64-w64-mingw32

configure() {
  CFLAGS="$optimise -DNDEBUG -w" CXXFLAGS="$optimise -DNDEBUG -w" cmake -S "$source" -B "$work" -G Ninja -Wno-dev \
    --log-level=warning --toolchain "$here/mingw.cmake" -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX="$prefix" \
    -DCMAKE_INSTALL_MESSAGE=NEVER -DBUILD_SHARED_LIBS=OFF "$@"
}

with_cmake() {
  configure "$@"
  cmake --build "$work" --target install
}

# NAME FILE...
archive() {
  local name=$1
  shift
  (cd "$work" && $mingw-gcc-posix "$optimise" -w -c "$@" && $mingw-ar rcs "$prefix/lib/lib$name.a" ./*.o)
}

# These are the same for every system, so the machine's own serve.
copy_headers() {
  cp -rL /usr/include/{CLI,catch2,nlohmann,protozero,spirv,vk_video,vulkan} "$prefix/include"
  cp -rL /usr/share/cmake/{CLI11,nlohmann_json,SPIRV-Headers} "$prefix/share/cmake"
  # The loader comes with every GPU's driver.
  { echo EXPORTS; nm -D --defined-only --format=just-symbols "$(c++ -print-file-name=libvulkan.so)"; } >"$work/vulkan.def"
  $mingw-dlltool --input-def "$work/vulkan.def" --dllname vulkan-1.dll --output-lib "$prefix/lib/libvulkan-1.dll.a"
}

build() {
  case $1 in
    headers) copy_headers ;;
    fmtlib) with_cmake -DFMT_DOC=OFF -DFMT_TEST=OFF ;;
    spdlog) with_cmake -DSPDLOG_FMT_EXTERNAL=ON -DSPDLOG_BUILD_EXAMPLE=OFF -DSPDLOG_BUILD_TESTS=OFF ;;
    xxhash) source+=/cmake_unofficial with_cmake -DXXHASH_BUILD_XXHSUM=OFF ;;
    mimalloc) with_cmake -DMI_{OVERRIDE,BUILD_SHARED,BUILD_OBJECT,BUILD_TESTS}=OFF -DMI_INSTALL_TOPLEVEL=ON \
      -DCMAKE_BUILD_TYPE=Release ;;
    pugixml) with_cmake ;;
    zlib) archive z "$source"/*.c && cp "$source"/{zlib,zconf}.h "$prefix/include" ;;
    libpng1.6) with_cmake -DPNG_{SHARED,EXECUTABLES,TESTS}=OFF ;;
    sqlite3)
      make -s -C "$work" -f "$source/Makefile.linux-gcc" TOP="$source" sqlite3.c >/dev/null
      archive sqlite3 -DSQLITE_OMIT_LOAD_EXTENSION sqlite3.c
      cp "$work/sqlite3.h" "$prefix/include" ;;
    protobuf) with_cmake -Dprotobuf_{BUILD_TESTS,BUILD_PROTOC_BINARIES,WITH_ZLIB}=OFF ;;
    spirv-cross) with_cmake -DSPIRV_CROSS_CLI=OFF -DSPIRV_CROSS_ENABLE_{TESTS,HLSL,MSL,CPP,REFLECT,C_API,UTIL}=OFF ;;
    spirv-tools)
      configure -DSPIRV-Headers_SOURCE_DIR="$prefix" -DSPIRV_SKIP_EXECUTABLES=ON -DSPIRV_WERROR=OFF \
        -DCMAKE_PROJECT_INCLUDE="$here/precompile.cmake"
      cmake --build "$work" --target SPIRV-Tools-opt spirv-tools-pkg-config
      for part in . source source/opt; do
        cmake -DCMAKE_INSTALL_LOCAL_ONLY=ON -P "$work/$part/cmake_install.cmake"
      done ;;
  esac
}

packages=(fmtlib spdlog xxhash protobuf sqlite3 mimalloc pugixml zlib libpng1.6 spirv-tools spirv-cross)
"$here/../debian-source.sh" sources "${packages[@]}" glslang  # which shaderd's own build compiles
mkdir -p "$prefix"/{include,lib,share/cmake,built}
for name in headers "${packages[@]}"; do
  [[ -e $prefix/built/$name ]] && continue
  echo "Building $name for Windows"
  source=$PWD/sources/$name
  work=$PWD/work/$name
  mkdir -p "$work"
  build "$name"
  rm -r "$work"
  touch "$prefix/built/$name"
done
