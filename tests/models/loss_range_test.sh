#!/usr/bin/env bash
# relative_l2 trains alike in any unit. The interpreter works in float64, so only compiled code can show it.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

sed 's/mse(predict(u0, t), u)/relative_l2(unit * predict(u0, t), unit * u)/' tiny.nsm > scaled.nsm
echo 'const unit = 1' >> scaled.nsm
expect 0 run scaled.nsm -o plain
plain=$(figure plain/metrics.json relative_l2)
for unit in 1e-25 1e25; do
  expect 0 run scaled.nsm -D "unit=$unit" -o "$unit"
  holds "($(figure "$unit/metrics.json" relative_l2) / $plain - 1) ^ 2 < 0.01"
done
