"""Trains on each sample layout, and on the clean file with the same values: same_loss.py NSMC FOLDER."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

MODEL = """
import nn, losses, optimizers
data runs = file("none.h5", split = [0.7, 0.3])
model net = Conv(runs.channels, 3)
predict(u0, t) = net(u0) * reshape(t / runs.duration, [-1, ...[1 for _ in shape(u0)[1:]]])
train(batch = 4, steps = 8) {
  sample u0, t, u, case from runs.pairs(horizon = 2)
  minimize mse(predict(u0, t), u, case.mask) with adam(1e-2)
}
"""

# For each sample: its options, and for each channel the a and b of a * u + b.
SAME = [(1, 0)]
LINES = {
    "pdebench_1d.hdf5": ([], SAME),
    "mppde_1d.h5": (["--fields", "train/pde_8-20"], SAME),
    "netcdf3_1d.nc": ([], SAME),
    "per_file_1d": ([], SAME),
    "h5_f64_bigendian_1d.h5": ([], SAME),
    "h5_f16_1d.h5": ([], SAME),
    "h5_i16_scaled_1d.h5": ([], SAME),
    "h5_gzip_shuffle_1d.h5": ([], SAME),
    "h5_lzf_1d.h5": ([], SAME),
    "h5_latest_resizable_1d.h5": ([], SAME),
    "h5_dimscales_1d.h5": ([], SAME),
}
PLANES = {
    "pdebench_cfd_2d.hdf5": (["--fields", "density,pressure,Vx,Vy"], [(1, 4), (2, 8), (1, 0), (-0.5, 0)]),
    "pdebench_groups_2d.h5": (["--axes", "n,t,y,x,c"], [(1, 0), (-0.5, 0)]),
    "well_2d.hdf5": (["--fields", "t0_fields/tracer,t1_fields/velocity"], [(1, 0), (2, 0), (-0.5, 0)]),
    "pdearena_2d.h5": (["--fields", "train/u,train/vx,train/vy"], [(1, 0), (2, 0), (-0.5, 0)]),
    "fno_v73_2d.mat": ([], SAME),
    "fno_v5_2d.mat": ([], SAME),
    "netcdf4_packed_2d.nc": ([], SAME),
    "netcdf4_masked_2d.nc": ([], SAME),
    "per_step_2d.h5": (["--fields", "step_*/u", "--axes", "t,y,x"], SAME),
}


def losses(data, options):
    command = [sys.argv[1], "run", "model.nsm", "--data", data, *options, "--device", "cpu", "--threads", "1"]
    done = subprocess.run([*command, "-o", "out", "--force"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    with Path("out/log.csv").open(encoding="utf-8") as log:
        return [float(row["loss"]) for row in csv.DictReader(log)]


def write_twin(clean, sample, channels):
    shutil.copyfile(clean, "twin.h5")
    with h5py.File("twin.h5", "r+") as twin:
        u = twin.pop("u")[:1] if "per_step" in sample.name else twin.pop("u")[:]
        if "masked" in sample.name:
            with h5py.File(sample) as masked:
                gaps = np.isin(masked["u"], [masked["u"].attrs[key] for key in ("_FillValue", "missing_value")])
            u[gaps[:, :, ::-1].swapaxes(2, 3)] = -999
        twin["u"] = np.stack([a * u + b for a, b in channels], -1)
        twin["u"].attrs["missing_value"] = np.float32(-999)


Path("model.nsm").write_text(MODEL, encoding="utf-8")
folder = Path(sys.argv[2])
for clean, axes, samples in ("clean_1d.h5", "n,t,x,c", LINES), ("clean_2d.h5", "n,t,x,y,c", PLANES):
    for name, (options, channels) in samples.items():
        write_twin(folder / clean, folder / name, channels)
        got, wanted = losses(folder / name, options), losses("twin.h5", ["--axes", axes])
        assert len(got) == 8
        assert got == wanted, (name, got, wanted)
