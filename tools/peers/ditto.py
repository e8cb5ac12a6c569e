"""DiTTO (Ovadia et al., arXiv:2307.09072) in 1D, 2D and 3D, with the point and gate variants.

A 3D field is held as a batch of 2D slices, [batch * depth, channels, height, width].
Constant tables travel with the inputs, so that no step rebuilds them or copies them to the device.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from workload import Arrays, Golden, Grid, Ops, Tensor, Tensors, Workload

BUCKET_STARTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 23, 27)
POINT_WIDTH = 128


@dataclass(frozen=True)
class Config:
    """What the forward pass cannot read from the shapes of the parameters."""

    rank: int
    heads: int
    groups: int = 8
    levels: int = 4


class Network:
    """One forward pass: the parameters, the constant tables and the embedded condition."""

    def __init__(self, config: Config, ops: Ops, params: Tensors, inputs: Tensors) -> None:
        self.config, self.ops, self.xp, self.params, self.inputs = config, ops, ops.xp, params, inputs
        self.depth = inputs["u"].shape[2] if config.rank == 3 else 1
        angles = inputs["t"][:, None] * inputs["frequencies"]
        code = ops.concat([self.xp.sin(angles), self.xp.cos(angles)], 1)
        self.condition = ops.silu(self.linear("time.fc2", ops.gelu(self.linear("time.fc1", code))))

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.params

    def affine(self, name: str) -> tuple[Tensor, Tensor]:
        """The weight, and the bias or None."""
        return self.params[f"{name}.weight"], self.params.get(f"{name}.bias")

    def linear(self, name: str, x: Tensor) -> Tensor:
        return self.ops.linear(x, *self.affine(name))

    def to_slices(self, x: Tensor) -> Tensor:
        return x.swapaxes(1, 2).reshape(-1, x.shape[1], *x.shape[3:]) if self.config.rank == 3 else x

    def to_field(self, x: Tensor) -> Tensor:
        return x.reshape(-1, self.depth, *x.shape[1:]).swapaxes(1, 2) if self.config.rank == 3 else x

    def conv(self, name: str, x: Tensor, stride: int = 1, standardize: bool = False) -> Tensor:
        w, b = self.affine(name)
        if standardize:
            w = self.ops.layer_norm(w.reshape(w.shape[0], -1)).reshape(w.shape)
        w = w.reshape(*w.shape[:2], *w.shape[2 - x.ndim :])
        return self.ops.conv(x, w, b, stride, (w.shape[-1] - 1) // 2)

    def block(self, name: str, x: Tensor) -> Tensor:
        ops, rank, h = self.ops, self.config.rank, x
        for i in (1, 2):
            h = self.to_field(self.conv(f"{name}.conv{i}", h, standardize=rank == 1))
            h = ops.group_norm(h, self.config.groups, *self.affine(f"{name}.norm{i}"))
            if i == 1 and self.has(f"{name}.film"):
                film = self.linear(f"{name}.film", self.condition)
                scale, shift = ops.split(film.reshape(*film.shape, *(1,) * rank), 2, 1)
                h = h * (1 + scale) + shift
            h = self.to_slices(ops.silu(h))
        return h + (self.conv(f"{name}.skip", x) if self.has(f"{name}.skip") else x)

    def head_weights(self, name: str) -> list[Tensor]:
        """The query, key and value matrices, each [heads, head width, channels]."""
        w = self.params[f"{name}.qkv.weight"]
        return [part.reshape(self.config.heads, -1, w.shape[1]) for part in self.ops.split(w, 3, 0)]

    def channel_attention(self, name: str, z: Tensor) -> Tensor:
        """Maps [batch, points, channels] to the same shape, as the next two do."""
        ops, (batch, points, channels) = self.ops, z.shape
        z = z.swapaxes(1, 2)
        q, k, v = (
            ops.conv(z, w.reshape(-1, channels, 1)).reshape(batch, self.config.heads, -1, points)
            for w in self.head_weights(name)
        )
        context = v @ ops.softmax(k, 3).swapaxes(2, 3) * q.shape[2] ** -0.5
        w, b = self.affine(f"{name}.out")
        return ops.conv((context @ ops.softmax(q, 2)).reshape(batch, -1, points), w[..., None], b).swapaxes(1, 2)

    def spatial_attention(self, name: str, z: Tensor) -> Tensor:
        qkv = self.ops.split(self.linear(f"{name}.qkv", z), 3, 2)
        y = self.ops.attention(*(a.reshape(*z.shape[:2], self.config.heads, -1).swapaxes(1, 2) for a in qkv))
        return self.linear(f"{name}.out", y.swapaxes(1, 2).reshape(*z.shape[:2], -1))

    def gram_attention(self, name: str, z: Tensor, scale: float) -> Tensor:
        """Attention without a softmax, regrouped around the channels' Gram matrix."""
        einsum, (wq, wk, wv), (w, b) = self.xp.einsum, self.head_weights(name), self.affine(f"{name}.out")
        gram = z.swapaxes(1, 2) @ z * (scale * wq.shape[1] ** -0.5)
        context = einsum("bhdc,hec->bhde", einsum("hda,bac->bhdc", wk, gram), wv)
        mix = einsum("hdc,bhde->bche", wq, context).reshape(*gram.shape[:2], -1)
        return z @ self.ops.linear(mix, w) + b

    def attention(self, name: str, x: Tensor, middle: bool = False) -> Tensor:
        z = self.ops.layer_norm(x.reshape(*x.shape[:2], -1).swapaxes(1, 2), *self.affine(f"{name}.norm"))
        if self.config.rank == 2:
            y = self.gram_attention(name, z, 1 if middle else 1 / z.shape[1])
        else:
            y = self.spatial_attention(name, z) if middle else self.channel_attention(name, z)
        if self.has(f"{name}.out_norm"):
            y = self.ops.layer_norm(y, *self.affine(f"{name}.out_norm"))
        return x + y.swapaxes(1, 2).reshape(x.shape)

    def axial(self, name: str, x: Tensor) -> Tensor:
        """Attention across the slices of a 3D field. The rotation is applied to the weights."""
        if self.config.rank != 3:
            return x
        ops, einsum, depth, channels = self.ops, self.xp.einsum, self.depth, x.shape[1]
        lines = ops.permute(x.reshape(-1, depth, *x.shape[1:]), 1, 0, 3, 4, 2)
        z = ops.layer_norm(lines.reshape(depth, -1, channels), *self.affine(f"{name}.norm"))
        wq, wk, wv = self.head_weights(name)
        q, k = (
            einsum("inc,ihdc->inhd", z, einsum("ide,hec->ihdc", self.inputs["rotation"], w))
            for w in (wq * wq.shape[1] ** -0.5, wk)
        )
        bias = ops.permute(self.inputs["buckets"] @ self.params["axial_bias"], 2, 0, 1)
        weights = ops.softmax(einsum("inhd,jnhd->nhij", q, k) + bias, 3)
        y = einsum("nhij,jnhd->inhd", weights, einsum("jnc,hdc->jnhd", z, wv))
        y = self.linear(f"{name}.out", y.reshape(*z.shape[:2], -1))
        return x + ops.permute(y.reshape(lines.shape), 1, 0, 4, 2, 3).reshape(x.shape)

    def downsample(self, name: str, x: Tensor) -> Tensor:
        if self.config.rank != 2:
            return self.conv(name, x, stride=2)
        w, b = self.affine(name)  # Space-to-depth and a 1x1 convolution are one strided 2x2 convolution.
        return self.ops.conv(x, w.reshape(w.shape[0], -1, 2, 2), b, 2)

    def upsample(self, name: str, x: Tensor) -> Tensor:
        if self.config.rank != 3:
            return self.conv(name, self.ops.upsample2(x))
        # The transposed convolution is a 2x2 convolution for each of the four output parities.
        ops, (w, b), (batch, channels, height, width) = self.ops, self.affine(name), x.shape
        w = ops.permute(self.xp.flip(w.reshape(channels, channels, 2, 2, 2, 2), (2, 4)), 1, 3, 5, 0, 2, 4)
        y = ops.conv(x, w.reshape(-1, channels, 2, 2), None, 1, 1).reshape(batch, channels, 2, 2, height + 1, width + 1)
        y = ops.permute(y, 0, 1, 4, 2, 5, 3).reshape(batch, channels, 2 * height + 2, 2 * width + 2)
        return y[:, :, 1:-1, 1:-1] + b[:, None, None]

    def resample(self, name: str, x: Tensor, level: int, resize: Callable[[str, Tensor], Tensor]) -> Tensor:
        if level < self.config.levels - 1:
            return resize(name, x)
        return self.conv(name, x) if self.has(name) else x

    def gate(self, name: str, x: Tensor) -> Tensor:
        h = self.conv(f"{name}.conv1", x)
        for i in range(2, 6):
            h = self.conv(f"{name}.conv{i}", self.ops.silu(h))
        return x + h

    def point_lift(self, key: str) -> Tensor:
        x = self.inputs[key] + self.inputs["point_code"][: self.inputs[key].shape[1]]
        w, b = self.affine(f"point.{key}_norm")
        x = self.ops.layer_norm(x.reshape(x.shape[0], -1), w.reshape(-1), b.reshape(-1)).reshape(x.shape)
        return self.conv(f"point.{key}_lift", x)

    def predict(self) -> Tensor:
        """An axis that the levels halve is padded to a size that they divide."""
        x = self.inputs["u"]
        if self.has("point.merge"):
            x = self.conv("point.merge", self.point_lift("u") + self.point_lift("grid"))
        shape = x.shape
        for axis in range(3 if self.config.rank == 3 else 2, x.ndim):
            missing = -shape[axis] % 2 ** (self.config.levels - 1)
            x = self.ops.pad_end(x, axis, missing) if missing else x
        y = self.u_net(x)
        return y if x.shape == shape else y[(..., *(slice(size) for size in shape[2:]))]

    def u_net(self, x: Tensor) -> Tensor:
        concat, two_skips = self.ops.concat, self.config.rank != 3
        x = self.axial("stem.axial", self.conv("stem.conv", self.to_slices(x)))
        skips = [x]
        for level in range(self.config.levels):
            name = f"down.{level}"
            first = self.block(f"{name}.block1", x)
            x = self.axial(f"{name}.axial", self.attention(f"{name}.attn", self.block(f"{name}.block2", first)))
            skips += [first, x] if two_skips else [x]
            x = self.resample(f"{name}.resample", x, level, self.downsample)
        x = self.attention("mid.attn", self.block("mid.block1", x), middle=True)
        x = self.block("mid.block2", self.axial("mid.axial", x))
        for level in range(self.config.levels):
            name = f"up.{level}"
            x = self.gate(f"{name}.gate", x) if self.has(f"{name}.gate.conv1") else x
            x = self.block(f"{name}.block1", concat([x, skips.pop()], 1))
            x = self.block(f"{name}.block2", concat([x, skips.pop()], 1) if two_skips else x)
            x = self.axial(f"{name}.axial", self.attention(f"{name}.attn", x))
            x = self.resample(f"{name}.resample", x, level, self.upsample)
        return self.to_field(self.conv("head.conv", self.block("head.block", concat([x, skips.pop()], 1))))


def relative_l2(ops: Ops, prediction: Tensor, target: Tensor) -> Tensor:
    error, size = ((a * a).reshape(a.shape[0], -1).sum(1) for a in (prediction - target, target))
    return ops.xp.sqrt(error / size).mean()


def predict(config: Config, ops: Ops, params: Tensors, inputs: Tensors) -> Tensor:
    return Network(config, ops, params, inputs).predict()


def loss(config: Config, ops: Ops, params: Tensors, inputs: Tensors) -> Tensor:
    return relative_l2(ops, predict(config, ops, params, inputs), inputs["target"])


def tables(config: Config, params: Tensors, inputs: Tensors) -> Arrays:
    """The constants of a model, which depend on shapes alone."""
    length = inputs["u"].shape[2]
    found = {"frequencies": 1e4 ** -np.linspace(0, 1, params["time.fc1.weight"].shape[1] // 2)}
    if "grid" in inputs:
        angles = np.arange(inputs["grid"].shape[1])[:, None] * 1e4 ** -(np.arange(length) // 2 * 2 / length)
        found["point_code"] = np.where(np.arange(length) % 2 == 0, np.sin(angles), np.cos(angles))
    if config.rank == 3:
        width = params["stem.axial.out.weight"].shape[1] // config.heads
        angles = np.arange(length)[:, None, None] * 1e4 ** -(np.arange(width) // 2 * 2 / width)
        quarter_turn = np.kron(np.eye(width // 2), [[0, -1], [1, 0]])
        found["rotation"] = np.cos(angles) * np.eye(width) + np.sin(angles) * quarter_turn
        offset = np.arange(length) - np.arange(length)[:, None]
        found["buckets"] = np.eye(32)[np.searchsorted(BUCKET_STARTS, abs(offset), "right") - 1 + 16 * (offset > 0)]
    return {key: table.astype(np.float32) for key, table in found.items()}


def golden(ops: Ops, params: Tensors, inputs: Tensors, metadata: dict[str, str]) -> Tensors:
    rank, heads, groups = (int(metadata[key]) for key in ("rank", "heads", "groups"))
    config = Config(rank, heads, groups, levels=len(metadata["mults"].split(",")))
    constants = {key: ops.constant(table, inputs["u"]) for key, table in tables(config, params, inputs).items()}
    prediction = predict(config, ops, params, inputs | constants)
    return {"prediction": prediction, "loss": relative_l2(ops, prediction, inputs["target"])}


def random_layer(rng: np.random.Generator, name: str, *shape: int, bias: bool = True) -> Arrays:
    bound = math.prod(shape[1:]) ** -0.5
    shapes = {"weight": shape, "bias": shape[:1]} if bias else {"weight": shape}
    return {f"{name}.{key}": rng.uniform(-bound, bound, size).astype(np.float32) for key, size in shapes.items()}


def initialize(config: Config, rng: np.random.Generator, dim: int, head_dim: int = 32) -> Arrays:
    """A one-channel model whose width doubles at each level."""
    params: Arrays = {}
    rank, hidden, sliced = config.rank, config.heads * head_dim, config.rank == 3

    def layer(name: str, *shape: int, bias: bool = True) -> None:
        params.update(random_layer(rng, name, *shape, bias=bias))

    def conv(name: str, source: int, width: int, kernel: int) -> None:
        layer(name, width, source, *((1, kernel, kernel) if sliced else (kernel,) * rank))

    def block(name: str, source: int, width: int, film: bool = True) -> None:
        for i, channels in ((1, source), (2, width)):
            conv(f"{name}.conv{i}", channels, width, 3)
            params[f"{name}.norm{i}.weight"] = np.ones(width, np.float32)
            params[f"{name}.norm{i}.bias"] = np.zeros(width, np.float32)
        if film:
            layer(f"{name}.film", 2 * width, 4 * dim)
        if source != width:
            conv(f"{name}.skip", source, width, 1)

    def attention(name: str, width: int, bias: bool = False, out_norm: bool = False) -> None:
        for norm in ("norm", "out_norm") if out_norm else ("norm",):
            params[f"{name}.{norm}.weight"] = np.ones(width, np.float32)
        layer(f"{name}.qkv", 3 * hidden, width, bias=False)
        layer(f"{name}.out", width, hidden, bias=bias)

    def stage(name: str, source1: int, source2: int, width: int, middle: bool = False) -> None:
        block(f"{name}.block1", source1, width)
        block(f"{name}.block2", source2, width)
        attention(f"{name}.attn", width, bias=not (middle and sliced), out_norm=not (middle or sliced))
        if sliced:
            attention(f"{name}.axial", width)

    widths = [dim] + [dim << level for level in range(config.levels)]
    layer("time.fc1", 4 * dim, dim)
    layer("time.fc2", 4 * dim, 4 * dim)
    conv("stem.conv", 1, dim, 7)
    if sliced:
        attention("stem.axial", dim)
        params["axial_bias"] = rng.standard_normal((32, config.heads), np.float32)
    for level, (a, b) in enumerate(pairwise(widths)):
        down, up, coarsest = f"down.{level}", f"up.{config.levels - 1 - level}", level == config.levels - 1
        if sliced:
            stage(down, a, b, b)
            stage(up, 2 * b, a, a)
            if not coarsest:
                conv(f"{down}.resample", b, b, 4)
            if level > 0:
                conv(f"{up}.resample", a, a, 4)
        else:
            stage(down, a, a, a)
            stage(up, a + b, a + b, b)
            source, kernel = (a, 3) if coarsest else (a, 4) if rank == 1 else (4 * a, 1)
            conv(f"{down}.resample", source, b, kernel)
            conv(f"{up}.resample", b, a, 3)
    stage("mid", widths[-1], widths[-1], widths[-1], middle=True)
    block("head.block", 2 * dim, dim, film=not sliced)
    conv("head.conv", dim, 1, 1)
    return params


def unit_grid(grid: Grid) -> np.ndarray:
    axes = np.meshgrid(*(np.linspace(0, 1, size) for size in grid), indexing="ij")
    return np.stack(axes).astype(np.float32)


def initialize_point_lift(rng: np.random.Generator, grid: Grid) -> Arrays:
    params = random_layer(rng, "point.merge", 1, POINT_WIDTH, 1)
    for key, channels in (("u", 1), ("grid", len(grid))):
        params[f"point.{key}_norm.weight"] = np.ones((channels, math.prod(grid)), np.float32)
        params[f"point.{key}_norm.bias"] = np.zeros((channels, math.prod(grid)), np.float32)
        params |= random_layer(rng, f"point.{key}_lift", POINT_WIDTH, channels, 1)
    return params


def workload(train: bool, batch: int, grid: Grid, width: int, point: bool = False) -> Workload:
    size = (math.prod(grid),) if point else grid
    config, rng = Config(rank=len(size), heads=8 if len(size) == 3 else 4), np.random.default_rng(0)
    params = initialize(config, rng, width)
    fields = ("u", "target") if train else ("u",)
    inputs: Arrays = {key: rng.standard_normal((batch, 1, *size), np.float32) for key in fields}
    inputs["t"] = rng.random(batch, np.float32)
    if point:
        params |= initialize_point_lift(rng, grid)
        inputs["grid"] = unit_grid(grid).reshape(1, len(grid), -1)
    inputs |= tables(config, params, inputs)
    return Workload(partial(loss if train else predict, config), params, inputs, train)


GOLDEN: dict[str, Golden] = dict.fromkeys(("ditto_1d", "ditto_2d", "ditto_3d", "ditto_point_gate"), golden)
WORKLOADS: dict[str, partial[Workload]] = {
    "ditto-1d": partial(workload, True, batch=64, grid=(128,), width=16),
    "ditto-2d": partial(workload, True, batch=8, grid=(64, 64), width=16, point=False),
    "ditto-3d": partial(workload, True, batch=1, grid=(32, 32, 32), width=16),
    "ditto-2d-infer": partial(workload, False, batch=1, grid=(64, 64), width=16, point=False),
}
