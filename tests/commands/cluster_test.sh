#!/usr/bin/env bash
# Training under mpirun, with real ranks on this machine.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/commands/ranks.sh
source "$root/tests/commands/ranks.sh"

# ---- AROMA draws random numbers in both stages, and 7 samples divide evenly among neither 2 nor 3 ranks.

expect 0 data generate transport -D grid=16 -D frames=24 -D trajectories=20 -o line.h5
aroma=(run "$root/examples/aroma-burgers.nsm" --data line.h5 --device cpu --threads 1 -D width=8 -D tokens=4 -D depth=1
  -D scales=3 -D batch=7 -D change=0.5 -D rate=1e-3 -D vae_steps=12 -D refiner_steps=12)
expect 0 "${aroma[@]}" -o one
with_ranks 2 expect 0 "${aroma[@]}" -o two
alike one two 1e-4
holds "($(figure one/metrics.json mse) / $(figure two/metrics.json mse) - 1) ^ 2 < 1e-6"
holds "$(grep -c '^ranks: 2,' stderr) == 1 && $(grep -c '^exchange: .* rounds 1,' stderr) == 2"
[[ $(grep -c 'test split' stdout) == 1 ]] || fail "more than one rank printed the result"

# ---- Three ranks, with validation and several rounds; and going on under another number.

sed 's/minimize mse(predict(u0, t), u)/minimize sqrt(mse(predict(u0, t), u))/
     s/steps = steps)/steps = steps, validate = 50, average = 0.9)/' tiny.nsm > root.nsm
root_run=(train root.nsm --device cpu --threads 1 -D rate=1e-4 -D steps=4000)
expect 0 "${root_run[@]}" -o alone
with_ranks 3 start_until moved/checkpoint.safetensors "${root_run[@]}" -o moved --checkpoint-every 10
pkill -TERM -n -P "$runner" # the newest rank, which does not lead
wait "$runner" && fail "an interrupted job succeeded"
says stderr 'rounds 2,'
[[ $(grep -c 'interrupted at step' stderr) == 1 ]] || fail "the interruption was not told once"
with_ranks 2 expect 0 "${root_run[@]}" -o moved --resume
says stderr 'resuming from step [1-9]'
alike alone moved 1e-3

# ---- A rank that dies, or stands still, ends the job.

endless=(train tiny.nsm --device cpu --threads 1 -D steps=10000000 --checkpoint-every 100)
with_ranks 2 start_until killed/checkpoint.safetensors "${endless[@]}" -o killed
pkill -KILL -n -P "$runner"
wait "$runner" && fail "a job with a dead rank succeeded"
with_ranks 2 start_until frozen/checkpoint.safetensors "${endless[@]}" -o frozen --rank-timeout 0.08
pkill -STOP -n -P "$runner"
wait "$runner" && fail "a job with a frozen rank succeeded"
says stderr 'a rank is taken for lost'

# ---- Errors come once.

with_ranks 2 refuses 1 'first operation at fault' train tiny.nsm --device cpu --threads 1 -D rate=1e30 -o diverged
[[ $(grep -c 'nsmc: error' stderr) == 1 && -e diverged/last-finite.safetensors ]] || fail "the ranks did not fail as one"
sed 's/batch = 8/batch = 1/' tiny.nsm > single.nsm
with_ranks 2 refuses 1 '2 ranks cannot divide a batch of 1' train single.nsm -o none
with_ranks 1 refuses 1 'ranks differ in their' train tiny.nsm -o none --seed 1 : -n 1 "$nsmc" train tiny.nsm -o none
with_ranks 1 refuses 1 'begin with different weights' train tiny.nsm -o none --from alone : -n 1 "$nsmc" train tiny.nsm -o none
OMPI_COMM_WORLD_SIZE=2 NSM_MPI=$scratch/absent.so refuses 1 'cannot load the MPI module' train tiny.nsm -o none
[[ ! -e none ]] || fail "a refused job left a folder"
