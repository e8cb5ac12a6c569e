#!/usr/bin/env bash
# The bundle for a GPU machine, moved to another folder and rehearsed there on the doubles.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

build=$(dirname "$nsmc")
[[ -f $build/tests/cuda/libnsm_doubles.so ]] || exit 77
if grep -qs '^NSM_SANITIZE:BOOL=ON' "$build/CMakeCache.txt"; then exit 77; fi # such a build is never bundled

"$root/tools/gpu-bundle.sh" --build "$build" made > stdout 2> stderr || fail "no bundle was made"
mv made "moved away"
bundle="$scratch/moved away"
holds "$(du -sb "$bundle" | cut -f1) < 40000000"

# Nothing but the C library may come from this machine.
LD_LIBRARY_PATH=$bundle/lib ldd "$bundle"/bin/nsmc "$bundle"/tests/*_test | grep '=>' | grep -vF "$bundle/lib/" > stdout
if grep -vE '^\s*lib(c|m|dl|pthread|rt|resolv)\.so' stdout; then fail "the bundle lacks a library"; fi
if grep -laP "\Q$root\E/[\w/.-]*\.nsm" "$bundle"/tests/*_test; then fail "a test reads the source tree"; fi
[[ -f $bundle/tests/support/transformer.nsm ]] || fail "the bundle lacks a test's model"
diff -x __pycache__ "$root/tools/peers" "$bundle/peers" > stdout || fail "the bundle lacks the peers"

# rehearse STATUS OPTION...
rehearse() {
  local status=0
  NSM_CACHE_DIR=$build/test-cache-emulated "$bundle/gpu-check.sh" --rehearse --seconds 1800 -o results "${@:2}" \
    > stdout 2> stderr || status=$?
  [[ $status == "$1" ]] || fail "the rehearsal ended with status $status, not $1"
}

mkdir spare
mv "$bundle"/tests/*_test spare
mv spare/{ptx,launch}_test "$bundle/tests"
rehearse 0 --only tests,quickstart,bench --precisions f32
says results/summary.txt '^EMULATED'
says results/summary.txt '^passed .* ptx_test$'
says results/summary.txt '^passed .* launch_test$'
says results/summary.txt '^passed .* quickstart$'
says results/summary.txt '^tiny +f32 +[0-9.]+ +[0-9.]+ '
says results/speed.tsv '^emulated.tiny.f32.unfused.[0-9]'
if grep -q 'GPU run' results/summary.txt; then fail "a rehearsal passes for a run on a GPU"; fi

# It goes on after a failure, and says what time did not allow.
rm "$bundle/tests/ptx_test"
printf '#!/bin/sh\necho planted; exit 1\n' > "$bundle/tests/launch_test"
rehearse 1 --only tests,quickstart
says results/summary.txt '^FAILED .* launch_test$'
says results/summary.txt '^passed .* quickstart$'
says results/logs.txt '^planted'

# Each model with a golden file is a step of its own, and reads the bundle's files.
rm "$bundle"/tests/{launch_test,parity/*}
mv spare/emulated_parity_test "$bundle/tests"
mkdir -p "$bundle/reference/golden"
for model in right wrong unknown; do echo 'forward() = iota(5)' > "$bundle/tests/parity/$model.nsm"; done
printf '\2\0\0\0\0\0\0\0{}' > empty.safetensors
expect 0 call "$bundle/tests/parity/right.nsm" --device cpu --tensors empty.safetensors \
  -o "$bundle/reference/golden/right.safetensors"
cp "$bundle"/reference/golden/{right,wrong}.safetensors
echo 'forward() = 2 * iota(5)' > "$bundle/tests/parity/wrong.nsm"
rehearse 1 --only tests
says results/summary.txt '^passed .* emulated_parity_test-right$'
says results/summary.txt '^FAILED .* emulated_parity_test-wrong$'
says results/summary.txt '^skipped .* parity of unknown'

rehearse 1 --only quickstart --seconds 0
says results/summary.txt '^not run .* quickstart$'
