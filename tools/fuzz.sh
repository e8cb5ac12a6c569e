#!/usr/bin/env bash
# Builds the fuzz targets of tests/fuzz/ in build-fuzz/, and runs them under ASan and UBSan.
#
#   tools/fuzz.sh                          a short run of each from the seeds alone, with a fixed random seed
#   tools/fuzz.sh SECONDS [source|model]   each, or one, for so many seconds of CPU; the corpus is kept
#
# An input that fails is left in build-fuzz/findings/. To try it again: build-fuzz/source_fuzzer FILE
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

seconds=${1:-}
targets=${2:-source model}
if [[ $# -gt 2 || ! $seconds =~ ^([1-9][0-9]*)?$ || ! $targets =~ ^(source|model|source\ model)$ ]]; then
  echo "usage: tools/fuzz.sh [SECONDS [source|model]]" >&2
  exit 2
fi

has_libfuzzer() { compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*"; }
need clang has_command clang
need libclang-rt-dev has_libfuzzer
install_needed
[[ -f build/build.ninja ]] || tools/setup.sh
cmake --build build --target nsmc >&2
[[ -f build-fuzz/build.ninja ]] || cmake -G Ninja -S tests/fuzz -B build-fuzz -DCMAKE_C_COMPILER=clang >&2
cmake --build build-fuzz >&2

# The test cases, the programs in the manual, and the examples.
seed_source() {
  awk -v to="$1/case" '/^# ---- / { close(file); file = to (++n) } { print > file }' tests/frontend/cases/*.nsm
  awk -v to="$1/page" '/^```/ { close(file); file = $0 == "```nsm" ? to (++n) : ""; next } file { print > file }' \
    README.md docs/*.md
  cp examples/*.nsm tests/commands/tiny.nsm tests/fuzz/*.nsm "$1"
}

seed_model() {
  local file name
  for file in tests/commands/tiny.nsm tests/fuzz/small.nsm; do
    name=$(basename "$file" .nsm)
    NSM_CACHE_DIR=${NSM_CACHE_DIR:-$PWD/build/test-cache} \
      build/nsmc train "$file" --device cpu --force -o "build-fuzz/$name" > /dev/null
    cp "build-fuzz/$name/model.safetensors" "$1/$name-model"
    cp "build-fuzz/$name/checkpoint.safetensors" "$1/$name-checkpoint"
  done
}

# The lexer's words and signs, the builtins, and all that the library declares.
{
  grep -ohE '^"[^"\\]+"' grammar/lexer.l
  grep -ohE '"[a-z_]+"' grammar/layout.c compiler/frontend/{builtins/table,data,sampling}.c
  sed -nE 's/^(fn|block) (\w+).*/"\2("/p' models/*.nsm
} | sort -u > build-fuzz/words

export G_SLICE=always-malloc G_DEBUG=fatal-criticals UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1
for target in $targets; do
  seeds=build-fuzz/seeds/$target
  corpus=build-fuzz/corpus/$target
  log=build-fuzz/$target.log
  inputs=("$corpus" "$seeds")
  [[ $seconds ]] || inputs=(-seed=1 -runs=1200 "$seeds")
  rm -rf "$seeds"
  mkdir -p "$seeds" "$corpus" build-fuzz/findings
  "seed_$target" "$seeds"
  status=0
  # libFuzzer's own limit is by the clock, which a busy machine would cheat.
  (
    ulimit -c 0 -St "${seconds:-unlimited}"
    "build-fuzz/${target}_fuzzer" -dict=build-fuzz/words -max_len=65536 -len_control=0 \
      -entropic_scale_per_exec_time=$((seconds > 0)) -timeout=60 -reload=0 \
      -artifact_prefix="build-fuzz/findings/$target-" "${inputs[@]}" || exit
  ) &> "$log" || status=$?
  if [[ $status != 0 && $(kill -l "$status") != XCPU ]]; then
    tail -n 80 "$log" >&2
    exit 1
  fi
  echo "$target: no finding; $(grep -E '^#[0-9]+' "$log" | tail -n 1)"
done
