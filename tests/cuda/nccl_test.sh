#!/usr/bin/env bash
# Real ranks on emulated GPUs, which add up their gradients through the double of NCCL.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"
# shellcheck source=tests/commands/ranks.sh
source "$root/tests/commands/ranks.sh"

doubles=$(dirname "$nsmc")/tests/cuda/libnsm_doubles.so
grep -qs ncclAllReduce "$doubles" || exit 77

cat > wide.nsm << 'END'
import nn, losses, optimizers
data runs = generate("noise", grid = [4], channels = 256, frames = 2)
model layers = [Linear(256) for _ in range(2)]
train(batch = 5, steps = 5) {
  sample u from runs.frames()
  h = u + random_normal(shape(u))
  for layer in layers { h = tanh(layer(h)) }
  minimize mse(h, u) with sgd(10)
}
END
expect 0 train wide.nsm --device cpu -o cpu

export NSM_CUDA_DRIVER=$doubles NSM_NVRTC=$doubles NSM_CUBLASLT=$doubles NSM_NCCL=$doubles
NSM_CACHE_DIR=$(dirname "$nsmc")/test-cache-emulated
export NSM_CACHE_DIR
# Chained, a model this small has all its gradients at once.
unchained=(train wide.nsm --device cuda --switch-off chaining)
for order in reversed 3; do
  NSM_DOUBLE_DEVICES=2 NSM_DOUBLE_ORDER=$order with_ranks 2 expect 0 "${unchained[@]}" -o two --force
  if grep -q 'emulated GPU:' stderr; then fail "the doubles complained"; fi
  says stderr 'rounds 1, buckets 2, overlapped 50 %'
  alike cpu two 1e-5
done
with_ranks 2 refuses 1 'each of which needs a GPU of its own' "${unchained[@]}" -o shared
NSM_NCCL=$scratch/absent.so with_ranks 2 refuses 1 'cannot load NCCL' "${unchained[@]}" -o shared
