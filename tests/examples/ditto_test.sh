#!/usr/bin/env bash
# DiTTO, its variants and its baselines each learn a small problem far better than persistence.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

# learns EXAMPLE NAME=VALUE...: leaves the model and its metrics in the folder `out`.
learns() {
  local example=$1 define defines=()
  shift
  for define in "$@"; do defines+=(-D "$define"); done
  expect 0 run "$root/examples/$example.nsm" "${defines[@]}" --device cpu -o out --force
  echo "$example $*: $(metric relative_l2), persistence $(metric persistence_relative_l2)"
  holds "$(metric relative_l2) < 0.5 * $(metric persistence_relative_l2)"
}

metric() { figure out/metrics.json "$1"; }

# Compiling takes most of the time, so the networks are as small, and share as many kernels, as they can.
tiny=(width=8 levels=1 groups=2 heads=1 head_width=4)
line=("${tiny[@]}" grid=8 batch=8)

learns ditto-variants "${line[@]}" epochs=2
learns ditto-variants "${line[@]}" epochs=20 fraction=0.1
learns ditto-variants "${line[@]}" epochs=2 attention=false
learns ditto-variants "${line[@]}" epochs=2 point=true
learns ditto-variants "${line[@]}" epochs=2 point=true gate=true
learns ditto-variants "${line[@]}" epochs=2 grid=7 levels=1,1 channels=2 coordinates=true gate_skips=true
learns ditto-variants "${tiny[@]}" batch=8 epochs=3 grid=6,6 levels=1,2
learns ditto-variants "${tiny[@]}" batch=4 epochs=3 grid=5,5,5 levels=1,1
learns ditto-variants "${tiny[@]}" batch=4 epochs=2 grid=5,5,5 slices=false

learns ditto-bundling "${line[@]}" steps=300
holds "$(metric mse_out_t) < 0.25 * $(metric persistence_mse_out_t)"

learns ditto-stepper "${line[@]}" steps=400 unroll=2

learns ditto-pod "${tiny[@]}" batch=8 grid=8 modes=4 steps=600

learns ditto-burgers width=8 levels=1 trajectories=30 batch=8 epochs=40 validate=250
learns ditto-burgers width=8 levels=1 trajectories=30 batch=8 epochs=40 recipe=paper rate=1e-2

learns fno-stepper grid=8 width=8 modes=3 layers=2 steps=200
expect 0 data generate transport -D grid=21 -D channels=2 -D trajectories=4 --seed 1 -o finer.h5
expect 0 eval out --data finer.h5 --device cpu --json
holds "$(figure stdout relative_l2) < 0.5 * $(figure stdout persistence_relative_l2)"
learns fno-stepper grid=6,5 width=8 modes=3 layers=2 steps=200 unroll=1 history=1 channels=1
learns time-axis grid=6,5 width=8 modes=3 layers=2 steps=200
learns time-axis "${tiny[@]}" unet=true grid=8 steps=300
learns time-axis "${tiny[@]}" unet=true grid=8 steps=300 channels=2 history=2

learns ditto-conditioned "${line[@]}" steps=400
conditioned=$(metric relative_l2)
sed 's/speed = case.*/speed = 0 * case.parameters[:, 0]/' "$root/examples/ditto-conditioned.nsm" > blind.nsm
expect 0 run blind.nsm -D width=8 -D levels=1 -D groups=2 -D heads=1 -D head_width=4 -D grid=8 -D batch=8 \
  -D steps=400 --device cpu -o out --force
holds "$conditioned < 0.5 * $(metric relative_l2)"
