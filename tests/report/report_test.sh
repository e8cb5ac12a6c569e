#!/usr/bin/env bash
# report.html and `nsmc compare`, in a browser, for data and models that are formulas.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

"$python" -c 'import h5py' || exit 77
"$python" "$root/tests/report/write_cases.py"

# browse NAME PAGE
browse() { "$root/tests/support/browser.sh" "$2" <(echo "const PAGE = '$1';" && cat "$root/tests/report/checks.js"); }

# ---- Reports

for name in line plane volume cloud large; do
  expect 0 train $name.nsm -o $name
done
{
  echo stage,step,seconds,loss,validation_error
  seq 5000 | awk '{ print "first," $1 "," $1 / 100 "," 2 * $1 "," ($1 % 1000 ? "" : 0.5) }'
  printf 'second,1,51,-1,\nsecond,2,52,nan,\nsecond,3,53,1,\nsecond,4'
} > line/log.csv
rm -f volume/log.csv
for name in line plane volume cloud large; do
  members=$([[ $name == plane ]] && echo 2 || echo 1)
  expect 0 eval $name/model.safetensors --data $name.h5 --members "$members" -o scored/$name --json
  cmp stdout scored/$name/metrics.json
  browse $name scored/$name/report.html
done
holds "$(wc -c < scored/large/report.html) < 4e6"

refuses 1 'scored/line/metrics.json exists' eval line --data line.h5 -o scored/line
expect 0 eval line --data line.h5 -o scored/line --force
refuses 1 'absent.h5' eval line --data absent.h5 -o unused
[[ ! -e unused ]] || fail "a refused command left its folder"
refuses 2 'Unknown option --latent' eval line --data line.h5 --latent

# ---- Comparisons

poor='<img src=x>'
expect 0 run tiny.nsm -o good
expect 0 run tiny.nsm -o "$poor" -D rate=1e-4
says good/report.html '"films"'
# With the keys of the first release.
"$python" -c '
import json
keys = "relative_l2 mse mse_in_t mse_out_t".split()
keys += ["persistence_" + key for key in keys] + "trajectories windows frames times mse_by_frame correlation_by_frame".split()
metrics = json.load(open("good/metrics.json"))
print(json.dumps({key: metrics[key] for key in keys}))' > old.json
expect 0 compare good "$poor" old.json -o comparison.html
says stdout "^ *$(printf %.4g "$(figure good/metrics.json relative_l2)") .* good$"
says stdout "^ *$(printf %.4g "$(figure good/metrics.json persistence_relative_l2)") .* \(persistence\)$"
[[ ! -s stderr ]] || fail "a warning for runs of one test"
browse comparison comparison.html

expect 0 compare scored/plane scored/plane/metrics.json -o units.html
browse units units.html

expect 0 compare good scored/line
says stderr 'good and scored/line were scored on different data'
if grep -q persistence stdout; then fail "one baseline for two tests"; fi
refuses 1 'there is no line/metrics.json' compare good line
refuses 1 'tiny.nsm is not a file of metrics' compare tiny.nsm
echo '[]' > empty.json
refuses 1 'empty.json is not a file of metrics' compare empty.json
refuses 1 'would overwrite the input' compare good -o good/metrics.json
refuses 2 'usage: nsmc compare' compare

expect 0 train tiny.nsm -o good --force
[[ ! -e good/report.html ]] || fail "the report of the replaced model remains"
