#!/usr/bin/env bash
# Five years ahead on real reanalysis data, within 10 % of the day-of-year mean, whose error in this norm is 0.00954.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

data=${NSM_REFERENCE_DIR:-}/data/climate/NCEP_2T.nc
[[ -f $data ]] || exit 77
expect 0 run "$root/examples/ditto-climate.nsm" --data "$data" --device cpu -D width=8 -D levels=1 -D steps=600 -o out
holds "$(figure out/metrics.json frames) == 1826 && $(figure out/metrics.json relative_l2) < 1.1 * 0.00954"
