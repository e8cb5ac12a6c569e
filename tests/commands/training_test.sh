#!/usr/bin/env bash
# The log, validation, averaging, time budgets, fine-tuning, and what a divergence tells.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"
export LC_ALL=C

# A weight that each step moves by `rate`, where persistence is w = 0, and the best prediction has a w near 0.3.
cat > walk.nsm << 'END'
import optimizers
const steps = 20
const validate = none
const patience = none
const average = none
const rate = 0.1
const split = [0.5, 0.25, 0.25]
const clip = false
block Walk() {
  param w: [] = 0
  param v: [] = 0
  forward(u) = u * (1 - w)
}
data runs = generate("burgers", nu = 0.05, points = 16, frames = 6, trajectories = 20, split = split)
model net = Walk()
predict(u0, t) = net(u0)
train(batch = 2, steps = steps, validate = validate, patience = patience, average = average) {
  sample u0, t, u from runs.pairs()
  optimiser = sgd(rate)
  minimize -net.w - (0.75 * net.v if clip else 0) with (clip_norm(optimiser, 0.5) if clip else optimiser)
}
END
# weight FOLDER: the loss of a first step from there is -w.
weight() {
  expect 0 train walk.nsm -D steps=1 --from "$1" -o probe --force
  column probe/log.csv 4 | awk '{ print -$1 }'
}
near() { holds "($1 - $2) ^ 2 < 1e-10"; }

# ---- The log

expect 0 train walk.nsm -o plain
says plain/log.csv '^stage,step,seconds,loss,validation_error$'
says plain/log.csv '^train,3,[0-9]+\.[0-9]{3},-0\.2,$'
[[ $(column plain/log.csv 2 | xargs) == "$(seq 20 | xargs)" ]] || fail "the log does not have each step"
near "$(weight plain)" 2
expect 0 train walk.nsm -D steps=10025 -D rate=1 -o long
[[ $(column long/log.csv 2,4 | tail -n 5 | xargs) == '9999,-9998 10000,-9999 10010,-10004.5 10020,-10014.5 10025,-10022' ]] ||
  fail "later rows are not the means of ten steps"
mkdir mine && echo 'my,own' > mine/log.csv
refuses 1 'log.csv exists' train walk.nsm -o mine
[[ $(< mine/log.csv) == my,own ]] || fail "another log.csv was changed"

# ---- Clipping and averaging

expect 0 train walk.nsm -D clip=true -o clipped # the gradient's norm is 1.25
near "$(weight clipped)" 0.7999994
expect 0 train walk.nsm -D average=0.99 -o mean
near "$(weight mean)" 1.05
expect 0 train walk.nsm -D average=0.5 -D steps=4 -o decayed
near "$(weight decayed)" 0.3125

# ---- Validation

expect 0 run walk.nsm -D validate=1 -o best
IFS=, read -r step error < <(column best/log.csv 2,5 | sort -t , -k 2 -g | head -n 1)
holds "$step > 1 && $step < 8"
says stderr "keeping the weights of step $step,"
near "$(weight best)" "$step / 10"
# The validation split is the third quarter, which is the test split of the first three.
expect 0 data generate burgers -D nu=0.05 -D points=16 -D frames=6 -D trajectories=15 -o three.h5
expect 0 run walk.nsm --data three.h5 -D split=10,5 -D "steps=$step" -o scored
near "$(figure scored/metrics.json relative_l2)" "$error"

expect 0 train walk.nsm -D validate=1 -D patience=3 -o early
holds "$(column early/log.csv 2 | tail -n 1) == $step + 3"
says stderr "^train $((step + 3))/$((step + 3)) "
near "$(weight early)" "$step / 10"
expect 0 train walk.nsm -D validate=3 -D steps=4 -D average=0.99 -D rate=0.01 -o both
[[ $(column both/log.csv 5 | sed 's/..*/x/' | paste -s -d -) == --x-x ]] || fail "validation missed an interval or the end"
near "$(weight both)" 0.025

sed 's/^predict.*/predict(u0, t) = net(u0) * exp(1000 * t[:, none, none])/' walk.nsm > blown.nsm
expect 0 train blown.nsm -D validate=1 -D patience=2 -o blown
says stderr 'no validation of .train. gave a finite error'
holds "$(column blown/log.csv 2 | tail -n 1) == 2"

# The prediction declares `gain` and does not read it, so the first stage is scored on reconstructions.
cat > latent.nsm << 'END'
import losses, optimizers
block Whole() {
  param gain: [] = 0
  param rate: [] = 7
}
data runs = generate("burgers", nu = 0.05, points = 16, frames = 6, trajectories = 20)
model net = Whole()
encode(u) = u
decode(z) = z * net.gain
advance(z) = z * net.rate
train first(batch = 2, steps = 2, validate = 1) {
  sample u from runs.frames()
  minimize -net.gain with sgd(0.25)
}
END
expect 0 train latent.nsm -o latent
[[ $(column latent/log.csv 5 | xargs) == '0.75 0.5' ]] || fail "the autoencoder was not scored alone"

refuses 1 "'patience' counts validations" train walk.nsm -D patience=2
refuses 1 'average is a decay' train walk.nsm -D average=1
refuses 1 'split. leaves none' train walk.nsm -D validate=2 -D split=0.5,0.5

# ---- A time budget, with a loss that shows the length which the schedules see

sed 's/minimize .* with/minimize total_steps() + 1e-30 * net.w with/' walk.nsm > clock.nsm
expect 0 train clock.nsm -o untimed
expect 0 train clock.nsm --minutes 0.02 -o timed
IFS=, read -r steps length < <(column timed/log.csv 2,4 | tail -n 1)
says stderr "^train $steps/$steps "
holds "$length >= $steps - 1000 && $length < 2 ^ 24 - 1"
expect 0 train clock.nsm --minutes 0.02 -o timed --resume
refuses 1 'began with another --minutes' train clock.nsm -o timed --resume
refuses 2 'must be from 0' train walk.nsm --minutes -1

# ---- Fine-tuning

# safetensors HEADER BYTES
safetensors() { printf "\\x$(printf %02x ${#1})\\0\\0\\0\\0\\0\\0\\0%s%b" "$1" "$2"; }
entry() { printf '"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s]}' "$@"; }
safetensors "{$(entry module._orig_mod.w BF16 '' 0,2),$(entry 'extra\u001b' BF16 '' 2,4)}" '\x40\x40\0\0' > torch.safetensors
near "$(weight torch.safetensors)" 3
says stderr 'lacks 1 of the model.s tensors, such as .v.'
says stderr 'no use for 1 of the tensors of --from, such as .extra\\033'
safetensors "{$(entry w BF16 2 0,4)}" '\0\0\0\0' > wide.safetensors
refuses 1 'wide.safetensors: .w. has the shape \[2\], but the model needs \[\]' train walk.nsm --from wide.safetensors
safetensors "{$(entry net.w BF16 '' 0,2)}" '\0\0' > other.safetensors
refuses 1 'has none of the model.s parameters.*net.w' train walk.nsm --from other.safetensors
refuses 1 'would overwrite the input' train walk.nsm --from plain -o plain --force

# On other data the model begins as the same function, since it keeps its statistics.
expect 0 train tiny.nsm -o first
expect 0 data generate burgers -D nu=0.1 -D points=16 -D frames=6 -D trajectories=9 -D seed=3 -o new.h5
expect 0 train tiny.nsm --data new.h5 --from first -D rate=0 -D steps=1 -o tuned
expect 0 eval first --data new.h5 --json
mv stdout before
expect 0 eval tuned --data new.h5 --json
cmp before stdout
expect 0 train tiny.nsm --from first -D horizon=2 -D steps=1 -o nearer
says stderr 'runs.duration was 1 when the weights of --from were trained, and is 0.33'

# ---- Divergence

cat > faulty.nsm << 'END'
import optimizers
const backward = false
block Root() {
  param w: [] = 30
  forward(u) {
    harmless = select(u > 1e9, log(-1 - square(u)), 0)
    return mean(harmless + u) * 0.5 + w + 1e-30 * sqrt(w if backward else w + 0.5)
  }
}
data runs = generate("noise")
model net = Root()
train(batch = 2, steps = 100) {
  sample u from runs.frames()
  minimize net(u) with sgd(1)
}
END
refuses 1 'the loss is NaN at step 32 of .train.' train faulty.nsm -o forward --checkpoint-every 7
says stderr 'first operation at fault, in step 32: .sqrt. at faulty.nsm:7'
grep -qa 'step\\":28,' forward/checkpoint.safetensors || fail "the last checkpoint is gone"
near "$(weight forward/last-finite.safetensors)" -1
# The root of 0 is finite, and its gradient is not.
refuses 1 'the loss is (NaN|infinite) at step 32' train faulty.nsm -D backward=true -o backward
says stderr 'first operation at fault, in step 31: .div. at faulty.nsm:7, in its gradient'
says stderr 'it spoilt .param.w.'
near "$(weight backward/last-finite.safetensors)" 0
[[ ! -e backward/model.safetensors ]] || fail "a run that diverged wrote a model"
refuses 1 'at fault.* at models/.*, called from tiny.nsm:[0-9]+' train tiny.nsm -D rate=1e30 -o backward
sed 's/sqrt(w if.*/iterate(2, w, sqrt)/' faulty.nsm > looped.nsm
refuses 1 'at fault, in step 32: .iterate. at looped.nsm:7' train looped.nsm -o backward
expect 0 train walk.nsm -o backward
[[ ! -e backward/last-finite.safetensors ]] || fail "a run kept what another left"

# ---- Runs that stop early

# stopped_by SIGNAL FILE ARGUMENT...: signals twice, as `timeout` does, once the file is there.
stopped_by() {
  "$nsmc" "${@:3}" > stdout 2> stderr &
  until [[ -s $2 ]]; do sleep 0.002; done
  kill "-$1" $! && { kill "-$1" $! 2> /dev/null || true; }
  if wait $! 2> /dev/null; then fail "the run was not stopped"; fi
}
endless=(train walk.nsm -D steps=16000000 -D validate=3 -D patience=1000000)
for signal in TERM USR1; do
  stopped_by $signal $signal/log.csv "${endless[@]}" -o $signal
  says stderr 'interrupted at step'
done
expect 0 eval USR1/interim.safetensors --data three.h5
near "$(weight USR1/interim.safetensors)" "$(weight USR1/checkpoint.safetensors)"
holds "$(weight USR1/checkpoint.safetensors) < 0.7"

rm plain/log.csv
stopped_by KILL plain/log.csv "${endless[@]}" -o plain --force
[[ ! -e plain/checkpoint.safetensors && ! -e plain/model.safetensors ]] || fail "--force left the old run to resume"
expect 0 train walk.nsm -D validate=1 -o best --resume
[[ -e best/metrics.json && ! -e best/interim.safetensors ]] || fail "resuming a finished run changed its files"

# The log outgrows a limit on files that the checkpoint keeps to.
(
  trap '' XFSZ
  ulimit -f 64
  expect 0 train walk.nsm -D steps=9000 -o cramped
  says stderr 'cannot write cramped/log.csv .File too large.'
)
