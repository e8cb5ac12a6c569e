"""The 2D Fourier neural operator (Li et al., arXiv:2010.08895)."""

from functools import partial

import numpy as np
from ditto import random_layer, relative_l2, unit_grid
from workload import Golden, Grid, Ops, Tensor, Tensors, Workload


def spectral_conv(ops: Ops, x: Tensor, weight: Tensor) -> Tensor:
    (height, width), rows, columns = x.shape[2:], weight.shape[2] // 2, weight.shape[3]
    spectrum = ops.rfftn(x, (2, 3))[..., :columns]
    kept = ops.concat([spectrum[:, :, :rows], spectrum[:, :, -rows:]], 2)
    low, high = ops.split(ops.xp.einsum("bixy,ioxy->boxy", kept, ops.as_complex(weight)), 2, 2)
    # The inverse transform fills the missing columns with zeros.
    return ops.irfftn(ops.concat([ops.pad_end(low, 2, height - 2 * rows), high], 2), (height, width), (2, 3))


def predict(ops: Ops, params: Tensors, inputs: Tensors, layers: int, padding: int) -> Tensor:
    def pointwise(name: str, x: Tensor) -> Tensor:
        w = params[f"{name}.weight"]
        return ops.conv(x, w.reshape(*w.shape[:2], 1, 1), params[f"{name}.bias"])

    u, grid = inputs["u"], inputs["coordinates"]
    x = pointwise("lift", ops.concat([u, ops.xp.broadcast_to(grid, (u.shape[0], *grid.shape))], 1))
    x = ops.pad_end(ops.pad_end(x, 2, padding), 3, padding) if padding else x
    for i in range(layers):
        x = spectral_conv(ops, x, params[f"layer.{i}.spectral.weight"]) + pointwise(f"layer.{i}.pointwise", x)
        x = ops.gelu(x) if i < layers - 1 else x
    x = x[:, :, :-padding, :-padding] if padding else x
    return pointwise("head.fc2", ops.gelu(pointwise("head.fc1", x)))


def loss(ops: Ops, params: Tensors, inputs: Tensors, layers: int) -> Tensor:
    return relative_l2(ops, predict(ops, params, inputs, layers, padding=0), inputs["target"])


def golden(ops: Ops, params: Tensors, inputs: Tensors, metadata: dict[str, str]) -> Tensors:
    inputs = inputs | {"coordinates": ops.constant(unit_grid(inputs["u"].shape[2:]), inputs["u"])}
    prediction = predict(ops, params, inputs, int(metadata["layers"]), int(metadata["padding"]))
    return {"prediction": prediction, "loss": relative_l2(ops, prediction, inputs["target"])}


def workload(batch: int, grid: Grid, width: int, modes: int, layers: int = 4) -> Workload:
    rng = np.random.default_rng(0)
    params = random_layer(rng, "lift", width, 3)
    for i in range(layers):
        params[f"layer.{i}.spectral.weight"] = rng.random((width, width, 2 * modes, modes, 2), np.float32) / width**2
        params |= random_layer(rng, f"layer.{i}.pointwise", width, width, 1, 1)
    params |= random_layer(rng, "head.fc1", 128, width) | random_layer(rng, "head.fc2", 1, 128)
    inputs = {key: rng.standard_normal((batch, 1, *grid), np.float32) for key in ("u", "target")}
    return Workload(partial(loss, layers=layers), params, inputs | {"coordinates": unit_grid(grid)}, train=True)


GOLDEN: dict[str, Golden] = {"fno_2d": golden}
WORKLOADS: dict[str, partial[Workload]] = {
    "fno-2d": partial(workload, batch=16, grid=(64, 64), width=32, modes=12),
}
