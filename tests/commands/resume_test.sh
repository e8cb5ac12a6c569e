#!/usr/bin/env bash
# A run that is stopped anywhere, and resumed, ends with the bits of one that was left alone.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"
export LC_ALL=C
RANDOM=7

# start ARGUMENT...: resumes in the folder `stopped`, and returns once that has a newer checkpoint.
start() {
  rm -f previous
  ln stopped/checkpoint.safetensors previous 2> /dev/null || touch previous
  # A shell would have its background jobs ignore SIGINT.
  env --default-signal=INT "$nsmc" "$@" -o stopped --resume > /dev/null 2>> messages &
  runner=$!
  while [[ ! -e stopped/checkpoint.safetensors || stopped/checkpoint.safetensors -ef previous ]]; do
    kill -0 $runner 2> /dev/null || fail "the run ended by itself: $(tail -n 3 messages)"
    sleep 0.002
  done
}

# stop SIGNAL
stop() {
  local status=0
  kill "-$1" $runner
  wait $runner 2> /dev/null || status=$?
  [[ $status == $((128 + $(kill -l "$1"))) ]] || fail "SIG$1 gave the status $status"
}

reach_second_stage() {
  start "$@"
  until grep -qaE 'stage\\":1,\\"step\\":[1-9]' stopped/checkpoint.safetensors; do
    kill -0 $runner 2> /dev/null || fail "the run ended before its second stage"
    sleep 0.002
  done
}

ends_alike() {
  expect 0 "$@" -o stopped --resume
  expect 0 "$@" -o alone
  cmp {alone,stopped}/model.safetensors
  cmp {alone,stopped}/metrics.json
  [[ $(column alone/log.csv 1,2,4,5 | head -n 9999) == "$(column stopped/log.csv 1,2,4,5 | head -n 9999)" ]] ||
    fail "the logs differ"
  [[ $(ls -A stopped) == "$(ls -A alone)" ]] || fail "the stopped runs left files behind"
}

# ---- AROMA's two stages draw random numbers, and the second trains on what the first encodes.

expect 0 data generate transport -D grid=16 -D frames=24 -D trajectories=20 -o line.h5
aroma=(run "$root/examples/aroma-burgers.nsm" --data line.h5 --device cpu -D width=16 -D tokens=4 -D depth=1 -D batch=16
  -D change=0.5 -D rate=1e-2 -D vae_steps=1500 -D refiner_steps=2500)
for kill in {1..50}; do
  if ((kill == 26)); then
    reach_second_stage "${aroma[@]}" --checkpoint-every 20
  else
    start "${aroma[@]}" --checkpoint-every 1
  fi
  sleep "0.00$((RANDOM % 10))"
  stop KILL
done
says messages 'resuming from step [1-9][0-9]* of .autoencoder.'
says messages 'resuming from step [1-9][0-9]* of .dynamics.'
ends_alike "${aroma[@]}"
rm -r alone stopped messages

# ---- A stage that goes on training its encoder, with validation, stopped by each signal and by the timer.

cat > latent.nsm << 'END'
import nn, losses, optimizers
const steps = 20000
data runs = generate("burgers", nu = 0.05, points = 16, frames = 6, trajectories = 20)
model down = Linear(2)
model up = Linear(1)
model move = Linear(2)
encode(u) = down(u)
decode(z) = up(z)
advance(z) = move(z)
train first(batch = 4, steps = 10, validate = 4) {
  sample u from runs.frames()
  minimize mse(up(down(u)), u) with adam(rate = 1e-3)
}
train second(batch = 4, steps = steps, validate = 100, average = 0.9) {
  sample z, t, z_next from runs.encoded.pairs(horizon = 1)
  minimize mse(move(z), z_next) + mse(down(up(z)), z) with adam(rate = 1e-5)
}
END
latent=(run latent.nsm --device cpu)
reach_second_stage "${latent[@]}" --checkpoint-every 1
kill -STOP $runner
refuses 1 'another run is using the folder' "${latent[@]}" -o stopped --force
kill -CONT $runner
stop TERM
says messages "interrupted at step [0-9]+ of .second.; .* --resume -o 'stopped'"
start "${latent[@]}" --checkpoint-minutes 1e-9
until grep -qa best.score stopped/checkpoint.safetensors; do sleep 0.002; done
stop INT
grep -qa 'encoder.param.down' stopped/checkpoint.safetensors || fail "the checkpoint lacks the first encoder"

# ---- What is refused leaves the checkpoint as it was.

cp stopped/checkpoint.safetensors good
resume=(-o stopped --resume)
refuses 1 'checkpoint.safetensors exists; continue that run with --resume' "${latent[@]}" -o stopped
refuses 2 'needs the run.s folder' "${latent[@]}" --resume
refuses 1 'began with other constants' "${latent[@]}" "${resume[@]}" -D steps=30000
refuses 1 'began with another --seed: 0' "${latent[@]}" "${resume[@]}" --seed 1
expect 0 data generate burgers -D nu=0.06 -D points=16 -D frames=6 -D trajectories=20 -o other.h5
refuses 1 'began with other data' "${latent[@]}" "${resume[@]}" --data other.h5
sed 's/1e-5/2e-5/' latent.nsm > edited.nsm
refuses 1 'began with another text' run edited.nsm "${resume[@]}"
# A limit on the size of files stands in for a full disk.
(
  trap '' XFSZ
  ulimit -f 1
  refuses 1 'no checkpoint was written at .*File too large' "${latent[@]}" "${resume[@]}" --checkpoint-every 1
)
cmp good stopped/checkpoint.safetensors

{ head -c -1 good && printf '\x7e'; } > stopped/checkpoint.safetensors
refuses 1 'checksum does not match' "${latent[@]}" "${resume[@]}"
sed 's/\\"stage\\":1/\\"stage\\":0/' good > stopped/checkpoint.safetensors
refuses 1 'checksum does not match' "${latent[@]}" "${resume[@]}"
sed 's/"nsm.checkpoint_version":"1"/"nsm.checkpoint_version":"9"/' good > stopped/checkpoint.safetensors
refuses 1 'format version 9' "${latent[@]}" "${resume[@]}"

cp good stopped/checkpoint.safetensors
ends_alike "${latent[@]}"
expect 0 "${latent[@]}" "${resume[@]}"
says stderr 'resuming from the end of the training'
cmp {alone,stopped}/model.safetensors
rm stopped/checkpoint.safetensors
refuses 1 'model.safetensors exists' "${latent[@]}" "${resume[@]}"
