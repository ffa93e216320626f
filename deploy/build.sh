#!/bin/bash
# Installs what is missing, then builds the given targets, or everything, in build/.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/setup.sh
cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
cmake --build build --target "${@:-all}"
