#!/usr/bin/env bash
# Every metric is what NumPy makes of the written predictions.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"

"$python" -c 'import h5py' || exit 77
"$python" "$root/tests/commands/recompute_metrics.py" "$nsmc"
