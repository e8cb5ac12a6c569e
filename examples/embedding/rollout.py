"""Takes three steps with the model of stepper.nsm, and prints each as lines of "step x y channel value".

python rollout.py out/stepper
"""

import sys

import nsm
import numpy as np

with nsm.Model(sys.argv[1] if len(sys.argv) > 1 else "out/stepper") as model:
    nx, ny, _ = model.shapes["start"]
    x, y = np.meshgrid(np.arange(nx) / nx, np.arange(ny) / ny, indexing="ij")
    model.set("start", np.stack([np.sin(2 * np.pi * x), np.cos(2 * np.pi * y)], axis=-1))

    for step in range(1, 4):
        model.step(model.time_step)
        for index, value in np.ndenumerate(model.get("field")):
            print(step, *index, value)
