#!/usr/bin/env bash
# check, dump and bench.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"

expect 0 check tiny.nsm
says stdout '^  mix +Conv .* 44 '
says stdout '^total +49 '
says stdout '^compiled training step: [0-9]+ launches'
expect 0 check tiny.nsm --depth 0
if grep -q Conv stdout; then fail "--depth 0 shows a child"; fi
# These would be 900 GB, were they generated.
expect 0 check tiny.nsm -D trajectories=2000000000
refuses 1 '^tiny.nsm:[0-9]+:[0-9]+: error: such a sample spans 8' check tiny.nsm -D horizon=7
expect 0 check "$root/models/losses.nsm"
says stdout 'no errors'

mkdir folder
sed 's/^data runs = .*/data runs = file("runs.h5")/' tiny.nsm > folder/file.nsm
refuses 1 'folder/runs.h5 does not exist.*--data' check folder/file.nsm
expect 0 data generate noise -D grid=24 -o folder/runs.h5
expect 0 check folder/file.nsm
says stdout '\b24\b'

for stage in syntax graph simplified schedule memory kernels source; do
  expect 0 dump tiny.nsm --stage $stage
  says stdout .
done
expect 0 dump tiny.nsm --stage graph --format dot
says stdout '^digraph'
says stdout 'output.loss'
expect 0 dump tiny.nsm --stage graph --format json --graph predict
says stdout '"output.prediction"'
expect 0 dump tiny.nsm --stage source --device cuda
says stdout '__global__'

expect 0 bench tiny.nsm --json --seconds 0.05
cp stdout fused
holds "$(figure fused parameters) == 49 && $(figure fused ms_per_step) > 0"
holds "$(figure fused first_step_s) > 0 && $(figure fused peak_mib) > 1"
expect 0 bench tiny.nsm --json --seconds 0.05 --no-fuse
holds "$(figure stdout kernels) > $(figure fused kernels)"
expect 0 bench tiny.nsm --seconds 0.05 --profile
says stdout '"target": \[8, 16, 1\]'
says stdout '^Roofs: [0-9.]+ GFLOP/s; GB/s [0-9.]+ in 0.125 MiB'
# A launch names its passes, the lines that were fused into it, and the user's calls that led there.
line_of() { grep -nF -m 1 "$2" "$root/$1" | cut -d: -f1; }
product=$(line_of models/nn.nsm 'y = correlate(') call=$(line_of tests/commands/tiny.nsm 'tanh(mix(')
says stdout "% (flops|bytes) .* forward +mix +nn.nsm:$product\b.* from tiny.nsm:$call\$"
says stdout " backward +mix +nn.nsm:$product from tiny.nsm:$call\$"
says stdout " forward.* (tiny.nsm:$call\b.* nn.nsm|nn.nsm.* tiny.nsm:$call\b).* from "
says stdout "optimiser .*optimizers.nsm:[0-9]+,.* from tiny.nsm:.*$(line_of tests/commands/tiny.nsm minimize)"

# A launch's share of the roofline is its rate over the roof that binds it.
echo 'forward(x: [192, 192], y: [192, 192]) = matmul(x, y)' > product.nsm
expect 0 bench product.nsm --json --seconds 0.05 --profile
roof=$(sed -nE '/"roofs"/,/"streams"/s/.*"gflop_per_s": ([^,]+),/\1/p' stdout)
grep -B 5 -A 4 "\"flops\": $((2 * 192 ** 3))," stdout | sed -E 's/^ +/  /' > launch
says launch '"bound": "flops"'
holds "($(figure launch roofline) * $roof / $(figure launch gflop_per_s) - 1) ^ 2 < 1e-6"

sed '/^train/,$d' tiny.nsm > untrained.nsm
expect 0 bench untrained.nsm --seconds 0.05 --batch 3
says stdout '"u": \[3, 16, 1\]'
refuses 1 'no .train. declaration' dump untrained.nsm --stage graph --graph train
echo 'forward(x: [5, 7]) = 2 * x' > entry.nsm
expect 0 bench entry.nsm --seconds 0.05
says stdout '"x": \[5, 7\]'

# Each kind of entry point.
cat > kinds.nsm << 'END'
data runs = generate("transport", grid = [8, 8], points = [20, 24], trajectories = 10, frames = 4, history = 2)
encode(u, case) = sum((u + case.x) * case.mask, 1)
decode(z, case) = sum(reshape(z, [-1, 1, 2]) * case.x, -1, keep = true)
advance(z) = (z[:, -1] - runs.encoded.mean) / runs.encoded.std
END
expect 0 bench kinds.nsm --seconds 0.01 --batch 3
says stdout '"u": \[3, 2, 2\]'
expect 0 bench kinds.nsm --seconds 0.01 --batch 3 --graph encode
says stdout '"case.mask": \[3, [0-9]+, 1\]'
expect 0 bench kinds.nsm --seconds 0.01 --graph decode
says stdout '"u": \[1, 2\]'
echo 'data runs = generate("transport", grid = [8, 8], trajectories = 10, frames = 4)' > kinds.nsm
echo 'predict_frames(u0, t) = reshape(u0, [-1, 1, 8, 8, 1]) * reshape(t, [1, -1, 1, 1, 1])' >> kinds.nsm
expect 0 bench kinds.nsm --seconds 0.01
says stdout '"times": \[4\]'

# Every trip of a loop counts.
printf 'const trips = 100\nforward(x: [64]) = iterate(trips, x, fn(y) => y * y)\n' > loop.nsm
expect 0 check loop.nsm --json --device cuda
cp stdout hundred
expect 0 check loop.nsm --json --device cuda -D trips=200
holds "$(figure stdout flops) - $(figure hundred flops) == 100 * (64 + 1)" # one counts the trips
holds "$(figure stdout launches) - $(figure hundred launches) == 100"
expect 0 bench loop.nsm --json --seconds 0.01 --profile
holds "$(figure stdout kernels) > 100 && $(grep -c '"share"' stdout) > 1"
