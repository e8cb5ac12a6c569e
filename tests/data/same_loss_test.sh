#!/usr/bin/env bash
# A file as users save it trains as the clean one does.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

python=/usr/bin/python3 # the one that the system's packages are for
[[ -d ${NSM_REFERENCE_DIR:-}/data/layouts ]] && $python -c 'import h5py' || exit 77
$python "$root/tests/data/same_loss.py" "$nsmc" "$NSM_REFERENCE_DIR/data/layouts"
