#!/bin/bash
# Installs what is missing, builds everything and runs the tests. With --quick first, it builds and runs only the
# recompiler's quick tier. Other arguments go to ctest.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:-} == --quick ]]; then
  deploy/build.sh pass_test quality_test run_case
  set -- --tests-regex '^(pass_test|quality_test|corpus\.sample.*)$' "${@:2}"
else
  deploy/build.sh
fi
ctest --test-dir build --parallel "$(nproc)" --output-on-failure "$@"
