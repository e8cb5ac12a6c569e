#!/usr/bin/env bash
# AROMA, its variants and the neural-field baselines each learn a small problem far better than persistence.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

data=()

# learns EXAMPLE NAME=VALUE...: leaves the model and its metrics in the folder `out`.
learns() {
  local example=$1 define defines=()
  shift
  for define in "$@"; do defines+=(-D "$define"); done
  expect 0 run "$root/examples/$example.nsm" "${data[@]}" "${defines[@]}" --device cpu -o out --force
  echo "$example $*: $(figure out/metrics.json relative_l2)"
  beats_persistence out/metrics.json relative_l2
}

beats_persistence() { holds "$(figure "$1" "$2") < 0.6 * $(figure "$1" "persistence_$2")"; }

# Compiling takes most of the time, so the networks are as small, and share as many kernels, as they can.
tokens=(width=16 tokens=4 depth=1 batch=16 vae_steps=1500)
aroma=("${tokens[@]}" refiner_steps=2500 change=1 rate=1e-2)

scattered=("${aroma[@]}" grid=8 "point_counts=26,32" frames=5 trajectories=200)
learns aroma-points "${scattered[@]}"
# The model has seen scattered points only, and never so many.
expect 0 data generate transport -D grid=40 -D frames=5 -D trajectories=8 --seed 1 -o grid.h5
expect 0 eval out --data grid.h5 --members 4 --device cpu --json
beats_persistence stdout relative_l2
holds "$(figure stdout spread) > 0"
learns aroma-points "${scattered[@]}" form=paper history=2 unroll=2
learns aroma-points "${scattered[@]}" refine=false channels=2 unroll=2 vae_steps=3000
# In two dimensions, a smaller autoencoder may never get its signal above the noise of its own tokens.
learns aroma-points refine=false depth=1 frames=5 change=1 vae_steps=2000 refiner_steps=1000

# Forced Burgers changes so slowly that only a far larger autoencoder than this one beats persistence on it.
expect 0 data generate transport -D grid=16 -D frames=24 -D trajectories=90 -o line.h5
data=(--data line.h5)
learns aroma-burgers "${aroma[@]}" change=0.5
beats_persistence out/metrics.json mse_out_t
learns aroma-timed "${tokens[@]}" steps=500
data=()

field=(grid=16 frames=3 code=16 width=16 ode_width=16 ode_depth=1)
dino=("${field[@]}" trajectories=40 stages=2 epochs=300 fitting_steps=100)
learns dino-transport "${dino[@]}"
learns dino-transport "${dino[@]}" "point_counts=12,16" channels=2 history=2
coral=("${field[@]}" field_steps=1500 ode_epochs=60)
learns coral-transport "${coral[@]}"
learns coral-transport "${coral[@]}" "point_counts=26,32" channels=2 history=2

operator=(grid=8 width=16 depth=3 steps=1500)
learns deeponet-transport "${operator[@]}"
learns deeponet-steps "${operator[@]}"
learns deeponet-steps "${operator[@]}" channels=2 history=2 unroll=2

awk '/^```$/ { listing = 0 } listing; /^```nsm/ { listing = 1 }' "$root/docs/variants.md" > listed.nsm
cmp listed.nsm "$root/examples/aroma-timed.nsm" || fail "the tutorial does not list its example"
