#!/bin/bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

deploy/build.sh
ctest --test-dir build --parallel "$(nproc)" --output-on-failure "$@"
