"""Writes NAME.h5 and NAME.nsm for each case of report_test.sh. checks.js has the same formulas."""

import json
from pathlib import Path

import h5py
import numpy as np

# The models add 0.5 in each step, so trajectory 3 has the median error, and 2 the worst.
SPEEDS = 0.5 + np.array([0.4, 0.1, 0.5, 0.3, 0.2])
MARKUP = "<img src=x onerror=alert(1)>"

PLAIN = "advance(u, case) = u + 0.5 + 0 * case.x[..., :1] * kept(case)"
LATENT = "encode(u) = 2 * u\ndecode(z) = z / 2\nadvance(z) = z + 1"
MODEL = """import optimizers
data runs = file("{name}.h5", fields = {fields}, axes = "{axes}", time = "t", coordinates = {coordinates},
                 split = [0.6, 0.4], seen = 3)
block Idle() {{ param weight: [1] = 0 }}
model idle = Idle()
fn kept(case) = 1 if case.mask == none else case.mask
{entries}
train(batch = 1, steps = 1) {{
  sample u, case from runs.windows(2)
  minimize sum(idle.weight) + sum(kept(case) * case.x) with sgd(0)
}}
"""


def write(name: str, grid: tuple[int, ...], frames: int, entries: str = PLAIN, scattered: bool = False) -> None:
    space = list("xyz"[: len(grid)])
    fields = ["u", MARKUP] if entries == LATENT else ["u"]
    vectors = [np.linspace(0, axis + 1, length) for axis, length in enumerate(grid)]
    positions = list(np.meshgrid(*vectors, indexing="ij"))
    if scattered:
        order = np.random.default_rng(1).permutation(positions[0].size)
        vectors = positions = [position.ravel()[order] for position in positions]
    slope = sum(2**axis * position for axis, position in enumerate(positions))
    values = np.add.outer(np.outer(SPEEDS, np.arange(frames)), slope).astype(np.float32)
    with h5py.File(f"{name}.h5", "w") as file:
        file["t"] = 100.0 + np.arange(frames)
        file["t"].attrs["units"] = "hours since 2000-01-01"
        for axis, vector in zip(space, vectors):
            file[axis] = vector
            file[axis].attrs["units"] = "km"
        for channel, field in enumerate(fields):
            file[field] = values + 10 * channel
            file[field].attrs["units"] = "m/s"
        if entries == LATENT:
            file["u"].attrs["_FillValue"] = np.float32(-1)
            file["u"][:, :, 1, 1] = -1
    axes = ",".join(["n", "t", *("p" if scattered else space)])
    source = MODEL.format(
        name=name, fields=json.dumps(fields), axes=axes, coordinates=json.dumps(space), entries=entries
    )
    Path(f"{name}.nsm").write_text(source)


write("line", (9,), 5, scattered=True)
write("plane", (16, 6), 5, LATENT)
write("volume", (5, 7, 9), 4)
write("cloud", (5, 7, 9), 4, scattered=True)
write("large", (220, 200), 20)
