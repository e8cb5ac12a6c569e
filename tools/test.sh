#!/usr/bin/env bash
# Builds, then runs the tests.
#
#   tools/test.sh [--sanitize] [CTEST ARGUMENT]...      for example: tools/test.sh -L devices
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

folder=build
setup_options=()
ctest_options=()
for argument in "$@"; do
  if [[ $argument == --sanitize ]]; then
    folder=build-sanitize
    setup_options=(--sanitize)
    export G_SLICE=always-malloc # GLib's own allocator would hide leaks and overruns
  else
    ctest_options+=("$argument")
  fi
done

tools/setup.sh "${setup_options[@]}"
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}
exec ctest --test-dir "$folder" --output-on-failure --no-tests=error "${ctest_options[@]}"
