#!/usr/bin/env bash
# Runs everything in nsmc that has threads under ThreadSanitizer, the generated kernels included.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

[[ -f build/build.ninja ]] || tools/setup.sh
cmake --build build --target nsmc_tsan >&2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The cache is empty, so that kernels are compiled side by side.
export NSM_CACHE_DIR=$scratch/cache NSM_CC=$PWD/tests/races/cc.sh G_SLICE=always-malloc
export TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0:suppressions=$PWD/tests/races/suppressions

sanitized() { build/tests/races/nsmc_tsan "$@" --threads 3 &> "$scratch/log"; }
clean() {
  echo "nsmc $*"
  sanitized "$@" || { cat "$scratch/log" >&2 && exit 1; }
}

model=(tests/races/threads.nsm --device cpu)
clean run "${model[@]}" -o "$scratch/run"
NSM_DATA_MEMORY=0 clean run "${model[@]}" -o "$scratch/streamed" --checkpoint-every 7
clean bench "${model[@]}" --profile --seconds 0.1
clean train "${model[@]}" -D batch=1 -D grid=192,192 -o "$scratch/bands"

generate() { clean data generate "$@" -D trajectories=4 -o "$scratch/$1.h5"; }
generate burgers -D points=16 -D frames=3
generate forced_burgers -D frames=3
generate navier_stokes -D points=8 -D duration=1 -D frames=2
generate wave -D points=24 -D frames=2
generate cone -D points=8 -D cells=12,8 -D frames=2
generate transport -D grid=8,8 -D points=5,9

if NSM_CACHE_DIR=$scratch/planted PLANT_RACE=1 sanitized train "${model[@]}" -o "$scratch/racy" ||
  ! grep -q 'ThreadSanitizer: data race' "$scratch/log"; then
  cat "$scratch/log" >&2
  echo "A race that was planted in the kernels was not found." >&2
  exit 1
fi
echo "No race but the planted one."
