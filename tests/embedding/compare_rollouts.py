"""Holds what the examples print to `nsmc predict`, from the same start: NSMC PRINTED..."""

import subprocess
import sys

import h5py
import numpy as np

NX, NY, STEPS, STEP = 12, 8, 3, 1 / 20

with h5py.File("start.h5", "w") as file:
    u = np.zeros((1, STEPS + 1, NX, NY, 2))
    u[..., 0] = np.sin(2 * np.pi * np.arange(NX) / NX)[:, None]
    u[..., 1] = np.cos(2 * np.pi * np.arange(NY) / NY)
    file.update(u=u, t=STEP * np.arange(STEPS + 1), x=np.arange(NX) / NX, y=np.arange(NY) / NY)
arguments = "predict out/stepper --data start.h5 --axes n,t,x,y,c --device cpu -o predicted.h5"
subprocess.run([sys.argv[1], *arguments.split()], check=True)
with h5py.File("predicted.h5") as file:
    predicted = file["u"][0]
assert np.abs(predicted[1] - predicted[0]).max() > 0.01, "the model does nothing"

for path in sys.argv[2:]:
    rows = np.loadtxt(path)
    printed = np.full_like(predicted, np.nan)
    printed[tuple(rows[:, :4].astype(int).T)] = rows[:, 4]
    np.testing.assert_allclose(printed[1:], predicted[1:], rtol=0, atol=2e-6, err_msg=path)
