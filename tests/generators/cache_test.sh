#!/usr/bin/env bash
# Generated sets on disk: the cache, and files that appear whole or not at all.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"
export NSM_CACHE_DIR=$scratch/cache

flow=(data generate navier_stokes -D points=8 -D duration=1 -D frames=2 -D trajectories=5)
was_cached() { [[ ! -s stderr ]] || fail "it was computed again"; }
entries() { [[ $(find "$1" -type f | wc -l) == "$2" ]] || fail "$1 does not hold $2 files: $(ls "$1")"; }

expect 0 "${flow[@]}" --threads 1
says stderr '^generate 5/5'
stored=$(< stdout)
cp "$stored" first.h5

# The key is what the arguments come to.
expect 0 "${flow[@]}" -D nu=0.001 --threads 3
was_cached
says stdout "^$stored$"
for change in nu=0.002 duration=2 points=10 frames=3 trajectories=6 burn_in=1 seed=1; do
  expect 0 "${flow[@]}" -D "$change"
done
entries cache/data 8

expect 0 "${flow[@]}" -o copy.h5
was_cached
cmp first.h5 copy.h5
expect 0 "${flow[@]}" -D seed=2 -o other.h5
entries cache/data 8

truncate --size=-100 "$stored"
expect 0 "${flow[@]}"
says stderr '^generate 5/5'
[[ $(stat -c %s "$stored") == $(stat -c %s first.h5) ]] || fail "a damaged file was kept"

refuses 1 'too cheap to be cached' data generate noise

# Neither a failure nor a kill leaves anything, or touches the file that is there.
mkdir out
cp first.h5 out/set.h5
refuses 1 'trajectory 0 blows up' data generate burgers -D nu=1e-6 -D points=32 -D duration=5 -o out/set.h5
(
  trap '' XFSZ
  ulimit -f 1000
  refuses 1 'cannot write 3.29 GB to out/set.h5' data generate wave -o out/set.h5
)
"$nsmc" data generate navier_stokes -D frames=1 -D duration=1e6 -D trajectories=1 -o out/set.h5 &
# Once it has a second thread, the file is under way.
while [[ $(find "/proc/$!/task" -mindepth 1 -maxdepth 1 | wc -l) == 1 ]]; do sleep 0.05; done
kill -KILL $!
wait $! || true
entries out 1
cmp first.h5 out/set.h5
