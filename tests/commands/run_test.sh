#!/usr/bin/env bash
# From source to model file to predictions, and what protects each file on the way.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"
export LC_ALL=C
burgers=(data generate burgers -D nu=0.05 -D frames=6 -D trajectories=20)

expect 0 run tiny.nsm
says stdout 'relative L2'
says stderr 'train 150/150 +loss'
holds "$(figure out/tiny/metrics.json relative_l2) < 0.7 * $(figure out/tiny/metrics.json persistence_relative_l2)"
holds "$(figure out/tiny/metrics.json trajectories) == 2"

# The same numbers from a file give the same weights, and another seed does not.
expect 0 "${burgers[@]}" -D points=16 -o données.h5
expect 0 run tiny.nsm --data données.h5 --json
cmp out/tiny/metrics.json out/tiny-2/metrics.json
cmp stdout out/tiny/metrics.json
expect 0 train tiny.nsm --seed 1 -o modèle
says stdout '^modèle/model.safetensors$'
if cmp -s out/tiny/model.safetensors modèle/model.safetensors; then fail "the seed changes nothing"; fi

refuses 1 'exists.*--force' run tiny.nsm -o out/tiny-2
refuses 1 'cannot make the folder' run tiny.nsm -o tiny.nsm/below
expect 0 train tiny.nsm -o out/tiny-2 --force -D steps=1
[[ ! -e out/tiny-2/metrics.json ]] || fail "the metrics of the replaced model remain"
refuses 1 'loss is (NaN|infinite) at step [0-9]+ of .train.' train tiny.nsm -D rate=1e30 -o diverged
refuses 1 'is not finite' train tiny.nsm -D rate=1e300 -D steps=1 -o diverged
[[ $(ls -A diverged) == $'last-finite.safetensors\nlog.csv' ]] || fail "a diverged run left other files"
refuses 1 'cannot read|No such file' train tiny.nsm --from absent -o refused
[[ ! -e refused ]] || fail "a refused run left its folder"
mkdir kept
refuses 1 'cannot read|No such file' train tiny.nsm --from absent -o kept
rmdir kept || fail "a refused run changed a folder that was there"
refuses 1 'out: the folder holds no' run tiny.nsm --data out

# A second stage, with a batch of its own, keeps the weights and sets the protocol.
cat tiny.nsm - > stages.nsm << 'END'
train again(batch = 5, epochs = 2) {
  sample u0, t, u from runs.pairs(horizon = 6)
  minimize mse(predict(u0, t), u) with adam(rate = 0)
}
END
expect 0 run stages.nsm
says stderr 'again 135/135' # 2 epochs of 16 * 21 pairs
cmp out/tiny/metrics.json out/stages/metrics.json
grep -qF '\"restarts\":true' out/stages/model.safetensors || fail "the protocol is not the last stage's"

refuses 1 'horizon' run tiny.nsm -D trajectories=1
expect 0 run tiny.nsm -D trajectories=1 -D horizon=2 -D steps=2 --json
holds "$(figure stdout frames) == 1"

# A model that was trained on another layout reads a file that is labelled as plain.
expect 0 train tiny.nsm --data données.h5 --axes t,n,x --time n -D steps=1 -o swapped
expect 0 eval swapped --data données.h5 --json
holds "$(figure stdout trajectories) == 20"

# The model file is enough.
rm tiny.nsm
model=out/tiny/model.safetensors
expect 0 eval $model --data données.h5 --json
holds "$(figure stdout trajectories) == 20 && $(figure stdout mse) < $(figure stdout persistence_mse)"
expect 0 predict $model --data données.h5 -o prédit.h5
expect 0 eval out/tiny --data prédit.h5 --json
holds "$(figure stdout relative_l2) == 0"

ln -s données.h5 alias.h5
refuses 1 'would overwrite the input' predict $model --data données.h5 -o alias.h5
refuses 1 'would overwrite the input' predict out/tiny --data données.h5 -o $model
refuses 1 'no data set .v.; the file holds .*u \[20, 7, 16\]' eval $model --data données.h5 --fields v
expect 0 "${burgers[@]}" -D points=32 -o fine.h5
refuses 1 'grid of \[32\].*trained on a grid of \[16\]' eval $model --data fine.h5
expect 0 "${burgers[@]}" -D points=16 -D duration=2 -o long.h5
expect 0 eval $model --data long.h5
says stderr 'warning: .*lead times reach 2'

head -c -5 $model > short.safetensors
refuses 1 'truncated' eval short.safetensors --data données.h5
refuses 1 'not a safetensors file' eval données.h5 --data données.h5
sed 's/"nsm.format_version":"1"/"nsm.format_version":"9"/' $model > newer.safetensors
refuses 1 'format version 9' eval newer.safetensors --data données.h5
sed 's/"param.out.bias"/"param.out.bios"/' $model > renamed.safetensors
refuses 1 'param.out.bias. is missing' eval renamed.safetensors --data données.h5
