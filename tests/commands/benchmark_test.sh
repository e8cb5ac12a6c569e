#!/usr/bin/env bash
# tools/benchmark, on a tiny case and without the peers.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"

python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2> /dev/null || exit 77

# benchmark STATUS ARGUMENT...: -S hides any installed PyTorch.
benchmark() {
  local status=0
  python3 -B -S "$root/tools/benchmark" --nsmc "$nsmc" --page page.md --results results.json --seconds 0.01 "${@:2}" \
    > stdout 2> stderr || status=$?
  [[ $status == "$1" ]] || fail "the benchmark ended with status $status, not $1"
}
region() { sed -n "/^<!-- benchmark: $1 -->/,/^<!-- end/p" page.md; }
prose() { sed '/^<!-- benchmark/,/^<!-- end/d' "$1"; }

cp "$root/docs/performance.md" page.md
region 'wide cpu f32' > untouched
echo 'forward(x: [4, 16]) = tanh(2 * x + 1)' > small.nsm

benchmark 0 counts fusion --workloads small.nsm
says stdout '^\| .small.nsm. \| 1 \| 3 \|'
benchmark 0 --workloads small.nsm --resume
if grep -E 'counts|fusion' stderr; then fail "a resumed run measured a row again"; fi
for name in 'counts cuda' {peers,fusion,threads,avx2,switches}' cpu'; do
  region "$name f32" > table
  says table '^\| .small.nsm. \| [0-9]'
done
says table '\| - \| - \|$' # there is no product to regroup, and no convolution
region machine > table
says table 'Device \| CPU'
says page.md '^!\[.*\]\(page-cpu-f32.svg\)$'
says page-cpu-f32.svg '>small.nsm<'
region 'wide cpu f32' | cmp -s - untouched || fail "a region without results changed"
[[ $(prose page.md) == "$(prose "$root/docs/performance.md")" ]] || fail "the prose changed"

# The arithmetic of a comparison, from planted figures: nsmc takes 10 and 30 ms, and the peers 60 and 50.
python3 - << 'END'
import json
results = json.load(open("results.json"))
def run(ms, mib):
    return {"ms_per_step": ms, "peak_mib": mib, "first_step_s": ms / 100, "device": "CPU", "version": "1"}
row = {"before": run(30, 999), "nsmc": run(10, 100), "torch": run(60, 400), "jax": run(50, 500)}
results["tables"]["peers cpu f32"] = {"fno-2d": row, "ditto-1d": row | {"jax": run(32, 200)}}
json.dump(results, open("results.json", "w"))
END
benchmark 0 peers --workloads fno-2d --resume
says stdout '^\| .fno-2d. \| 20.0 \| 60.0 \| 50.0 \| 2.50 \| 100 \| 0.25 \| 0.10 \| 0.3 \|$'
says stdout '^\| Geometric mean .*\*\*2.00\*\*'
says page-cpu-f32.svg '>2.50×<'

echo 'forward(x: [4]) = y' > wrong.nsm
benchmark 1 counts --workloads wrong.nsm,small.nsm
says stderr 'wrong.nsm FAILED'
says stderr '1 of 2 rows failed'
benchmark 1 peers --workloads fno-2d
says stderr 'micromamba create .*tools/peers/environment.yml'
benchmark 2 --workloads fno
says stderr "no workload 'fno'"
sed -i '0,/^<!-- end/{/^<!-- end/d}' page.md
benchmark 1 counts --workloads small.nsm
says stderr 'lacks its <!-- end -->'
