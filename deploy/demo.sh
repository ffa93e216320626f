#!/bin/bash
# Builds shaderd, starts a daemon of its own, then recompiles a case and runs it on Vulkan.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
case_file=${1:-$root/tests/corpus/compute/saxpy.aco64.json}

"$root/deploy/build.sh" shaderd-installable

state=$(mktemp -d)
"$root/build/bin/shaderd" --socket "$state/socket" --cache-dir "$state/cache" &
daemon=$!
trap 'kill $daemon && wait $daemon; rm -r "$state"' EXIT
until [[ -S $state/socket ]]; do
  kill -0 $daemon
  sleep 0.05
done

# A machine with no GPU runs the case on the newest lavapipe that it has.
for driver in "$root"/.deps/share/vulkan/icd.d/lvp_icd.*.json; do
  [[ -f $driver ]] && export VK_ADD_DRIVER_FILES=$driver
done
"$root/build/bin/shaderctl" --socket "$state/socket" run "$case_file"
