#!/usr/bin/env bash
# The model in the repository still opens, gives its row of docs/results.md, and does as well on an exact solution.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/../commands/common.sh"

model=$root/examples/pretrained/ditto-burgers.safetensors
expect 0 data generate burgers -o burgers.h5
expect 0 eval "$model" --data burgers.h5 --field 'u[900:]' --every 20 --device cpu --json
holds "($(figure stdout relative_l2) / 0.00129 - 1) ^ 2 < 0.01 ^ 2"

golden=${NSM_REFERENCE_DIR:-}/golden/pde_burgers_viscous.h5
python=/usr/bin/python3 # the one that the system's packages are for
[[ -f $golden ]] && $python -c 'import h5py' || exit 77
$python - "$golden" << 'END'
import sys, h5py, numpy as np
with h5py.File(sys.argv[1]) as golden, h5py.File("exact.h5", "w") as exact:
    exact["u"] = np.vstack([golden["u0"], golden["u"]])[None]
    exact["t"] = np.append(0, golden["t"])
    exact["x"] = golden["x"][:]
END
expect 0 eval "$model" --data exact.h5 --device cpu --json
echo "exact solution: $(figure stdout relative_l2)"
holds "$(figure stdout relative_l2) < 0.0027"
