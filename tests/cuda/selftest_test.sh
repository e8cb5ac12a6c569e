#!/usr/bin/env bash
# What the commands say of a GPU that is sound, faulty, old, small or absent. The GPU is emulated.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

doubles=$(dirname "$nsmc")/tests/cuda/libnsm_doubles.so
[[ -f $doubles ]] || exit 77
export NSM_CUDA_DRIVER=$doubles NSM_NVRTC=$doubles NSM_CUBLASLT=$doubles

# The compiled kernels are those of the other tests, and the memory of passes is this test's own.
kernels=$(dirname "$nsmc")/test-cache-emulated
export NSM_CACHE_DIR=$scratch/cache
(umask 077 && mkdir -p cache "$kernels"/{kernels,shards})
ln -s "$kernels"/{kernels,shards} cache

passes() { find cache -path 'cache/passed/*' | wc -l; }
train=(train tiny.nsm -D steps=2 -o model --force)
# The number of products that cuBLASLt ran, as the doubles report at the end.
library_products() { sed -nE 's/.*library_products[^0-9]*([0-9]+).*/\1/p' stderr | grep .; }

# ---- The self-test

NSM_DOUBLE_REPORT=1 expect 0 "${train[@]}"
says stderr '^device: CUDA, Emulated GPU, sm_90, f32$'
holds "$(passes) == 1 && $(library_products) > 0"
NSM_DOUBLE_REPORT=1 expect 0 "${train[@]}"
holds "$(passes) == 1 && $(library_products) == 0"
NSM_DOUBLE_DRIVER_VERSION=13010 expect 0 "${train[@]}"
holds "$(passes) == 2"
expect 0 "${train[@]}" --precision bf16
holds "$(passes) == 3"

rm -r model
NSM_DOUBLE_FAULTY=1 refuses 1 'self-test.*fused layers failed: output.layers\[[0-9]+\] is .*, not ' "${train[@]}"
NSM_DOUBLE_FAULTY=1 refuses 1 'every primitive failed' selftest
holds "$(passes) == 3"
[[ ! -e model ]] || fail "a faulty GPU trained a model"

expect 0 selftest --device cuda
says stdout '^a large product +largest error'
says stdout '^passed on CUDA'
refuses 2 'usage: nsmc selftest' selftest tiny.nsm

# ---- Choosing a device

NSM_DOUBLE_DEVICES=0 refuses 1 'cannot find a GPU' "${train[@]}" --device cuda
expect 0 "${train[@]}" --precision tf32 --device cpu
says stderr 'in f32: it has no faster tf32'
NSM_DOUBLE_ARCHITECTURE=75 refuses 1 'it is sm_75, and sm_80 or newer' "${train[@]}" --device cuda
NSM_DOUBLE_DRIVER_VERSION=11040 refuses 1 'driver is too old: it is for CUDA 11.4' "${train[@]}" --device cuda
NSM_DOUBLE_DRIVER_VERSION=11040 expect 0 "${train[@]}"
says stderr '^device: CPU.*the GPU is not used: .*too old'

# ---- Memory

sed 's/^train(batch = 8/const size = 8\ntrain(batch = size/' tiny.nsm > sized.nsm
sed 's/^train(batch = 8/train(batch = 400000/' tiny.nsm > fixed.nsm
sed '/^train/,$d' tiny.nsm > untrained.nsm
export NSM_DOUBLE_MEMORY_BYTES=2000000
refuses 1 'memory on the GPU: [0-9.]+.+MiB more are needed and 1.9.+MiB are free; a batch of [0-9]+ fits: -D size=' \
  train sized.nsm -D size=400000 -o model --force
size=$(sed -n 's/.*-D size=//p' stderr)
expect 0 train sized.nsm -D "size=$size" -D steps=1 -o model --force
refuses 1 'not enough memory' train sized.nsm -D "size=$((size * 4))" -o model --force
refuses 1 'try a smaller batch' bench fixed.nsm
refuses 1 'a batch of [0-9]+ fits: --batch' bench untrained.nsm --batch 400000
unset NSM_DOUBLE_MEMORY_BYTES

# ---- Counts, which need no GPU

export NSM_CUDA_DRIVER=no-such-driver.so
expect 0 check tiny.nsm --device cuda --precision bf16 --json
says stdout '"precision": "bf16"'
cp stdout fused
expect 0 check tiny.nsm --device cuda --no-fuse --json
holds "$(figure stdout launches) > $(figure fused launches)"
holds "$(figure stdout bytes_moved) > $(figure fused bytes_moved)"
holds "$(figure fused flops) > 0 && $(figure fused parameters) == 49"

