"""AROMA (Serrano et al., 2024), with the multi-scale INR.

Coordinates are [batch, points, dims], or [points, dims] when the whole batch shares them; in
that case whatever depends on them alone is computed once. Inputs named `const.*` are small
fixed tables, kept on the device as a PyTorch module keeps its buffers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from workload import Arrays, Golden, Grid, Ops, Tensor, Tensors, Workload

Shapes = dict[str, tuple[int, ...]]
Tables = dict[str, list]

TIME_FEATURES = 256


@dataclass(frozen=True)
class Vae:
    space_dims: int
    self_layers: int
    scales: tuple[int, ...]
    inr_width: int
    geometry: bool
    reconstruction: str
    kl_weight: float
    channels: int = 1
    width: int = 128
    tokens: int = 32
    latent: int = 8
    cross_heads: int = 4
    cross_head_width: int = 32
    self_heads: int = 4
    self_head_width: int = 32
    frequencies: int = 12
    encoder_scale: int = 4
    features: int = 16
    inr_depth: int = 3


@dataclass(frozen=True)
class Dit:
    min_noise: float
    predict: str = "state"
    difference_scale: float = 1.0
    tokens: int = 32
    latent: int = 8
    width: int = 128
    depth: int = 4
    heads: int = 4
    steps: int = 3


BURGERS_VAE = Vae(1, 2, (3, 4, 5), 128, geometry=False, reconstruction="relative_l2", kl_weight=0)
NS_VAE = Vae(2, 3, (2, 3), 64, geometry=True, reconstruction="mse", kl_weight=1e-5)
NS_DIT = Dit(min_noise=1e-3)


# Layers


def linear(ops: Ops, p: Tensors, name: str, x: Tensor) -> Tensor:
    return ops.linear(x, p[f"{name}.weight"], p.get(f"{name}.bias"))


def norm(ops: Ops, p: Tensors, name: str, x: Tensor) -> Tensor:
    return ops.layer_norm(x, p[f"{name}.weight"], p[f"{name}.bias"])


def mlp(ops: Ops, p: Tensors, name: str, x: Tensor, activation: Callable) -> Tensor:
    return linear(ops, p, f"{name}.fc2", activation(linear(ops, p, f"{name}.fc1", x)))


def feed_forward(ops: Ops, p: Tensors, name: str, x: Tensor) -> Tensor:
    return x + mlp(ops, p, name, norm(ops, p, f"{name}.norm", x), ops.gelu)


def attend(ops: Ops, q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
    """Attention over [batch, tokens, heads * width]; `q` and `k` may have a batch of one."""
    q, k, v = (t.reshape(*t.shape[:2], heads, -1).swapaxes(1, 2) for t in (q, k, v))
    batch = v.shape[0]
    if k.shape[0] < batch:  # one attention map serves every sample
        weights = ops.softmax((q[0] * q.shape[-1] ** -0.5) @ k[0].swapaxes(1, 2), -1)
        y = ops.xp.einsum("hij,bhjd->bihd", weights, v)
    else:
        y = ops.attention(ops.xp.broadcast_to(q, (batch, *q.shape[1:])), k, v).swapaxes(1, 2)
    return y.reshape(*y.shape[:2], -1)


def sin_cos(ops: Ops, angles: Tensor) -> Tensor:
    angles = angles.reshape(*angles.shape[:-2], -1)
    return ops.concat([ops.xp.sin(angles), ops.xp.cos(angles)], -1)


def batched(x: Tensor) -> Tensor:
    return x if x.ndim == 3 else x[None]


# Encoder and decoder


def vae_tables(c: Vae) -> Tables:
    def band(low: int, high: int) -> list[float]:
        stride = (high - low) / (c.frequencies - 1)
        return [math.pi * 2 ** (low + j * stride) for j in range(c.frequencies)]

    return {
        "const.encoder_band": band(0, c.encoder_scale),
        "const.query_bands": [band(low, high) for low, high in zip((0, *c.scales), c.scales)],
    }


def aggregate(ops: Ops, p: Tensors, name: str, c: Vae, tokens: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    q, k, v = (
        linear(ops, p, f"{name}.{role}", norm(ops, p, f"{name}.norm_{role}", t))
        for role, t in (("q", tokens), ("k", keys), ("v", values))
    )
    tokens = tokens + linear(ops, p, f"{name}.out", attend(ops, q, k, v, c.cross_heads))
    return feed_forward(ops, p, f"{name}_ff", tokens)


def encode(ops: Ops, p: Tensors, c: Vae, inputs: Tensors) -> tuple[Tensor, Tensor]:
    x = batched(inputs["x"])
    positions = sin_cos(ops, x[..., None, :] * inputs["const.encoder_band"][:, None])
    tokens = p["encoder.tokens"][None]
    if c.geometry:
        tokens = aggregate(ops, p, "encoder.geo", c, tokens, positions, positions)
    values = linear(ops, p, "encoder.lift", inputs["u"])
    tokens = aggregate(ops, p, "encoder.cross", c, tokens, positions, values)
    return linear(ops, p, "encoder.mean", tokens), linear(ops, p, "encoder.logvar", tokens)


def decode(ops: Ops, p: Tensors, c: Vae, inputs: Tensors, z: Tensor) -> Tensor:
    h = linear(ops, p, "decoder.lift", z)
    for _ in range(c.self_layers):  # the same weights every time
        qkv = linear(ops, p, "decoder.attn.qkv", norm(ops, p, "decoder.attn.norm", h))
        q, k, v = ops.split(qkv, 3, -1)
        mixed = attend(ops, q, k, v, c.self_heads)
        h = feed_forward(ops, p, "decoder.attn_ff", h + linear(ops, p, "decoder.attn.out", mixed))

    x = batched(inputs["x_query"])
    queries = sin_cos(ops, x[..., None, :, None] * inputs["const.query_bands"][:, None])
    queries = queries.reshape(x.shape[0], -1, queries.shape[-1])  # a row per point and scale
    q = linear(ops, p, "decoder.cross.q", norm(ops, p, "decoder.cross.norm_q", queries))
    kv = linear(ops, p, "decoder.cross.kv", norm(ops, p, "decoder.cross.norm_kv", h))
    k, v = ops.split(kv, 2, -1)
    y = linear(ops, p, "decoder.cross.out", attend(ops, q, k, v, c.cross_heads))

    y = y.reshape(z.shape[0], x.shape[1], -1)
    for i in range(c.inr_depth):
        y = ops.relu(linear(ops, p, f"inr.layers.{i}", y))
    return linear(ops, p, "inr.out", y)


def vae_outputs(ops: Ops, p: Tensors, inputs: Tensors, c: Vae) -> Tensors:
    xp = ops.xp
    mean, logvar = encode(ops, p, c, inputs)
    bounded = xp.clip(logvar, -30.0, 20.0)
    u = decode(ops, p, c, inputs, mean + xp.exp(0.5 * bounded) * inputs["noise"])
    kl = 0.5 * (mean**2 + xp.exp(bounded) - 1 - bounded).mean()
    squares = (u - inputs["target"]) ** 2
    if c.reconstruction == "mse":
        error = squares.mean()
    else:
        error = xp.sqrt(squares.sum((1, 2)) / (inputs["target"] ** 2).sum((1, 2))).mean()
    loss = error + c.kl_weight * kl
    return {"mean": mean, "logvar": logvar, "u": u, "kl": kl, "reconstruction": error, "loss": loss}


# Refiner


def schedule(c: Dit) -> tuple[list[float], list[float]]:
    """Beta and cumulative alpha for the levels 0 (cleanest) to `steps` (pure noise)."""
    betas = [c.min_noise ** (1 - k / c.steps) for k in range(c.steps + 1)]
    return betas, list(accumulate([1 - beta for beta in betas], mul))


def dit_tables(c: Dit) -> Tables:
    half = TIME_FEATURES // 2
    rates = [1000 / c.steps * 10000 ** (-j / half) for j in range(half)]
    return {
        "const.mixing": [[math.sqrt(a), math.sqrt(1 - a)] for a in schedule(c)[1]],
        "const.time_features": [
            [wave(k * rate) for wave in (math.cos, math.sin) for rate in rates] for k in range(c.steps + 1)
        ],
    }


def modulations(ops: Ops, p: Tensors, c: Dit, time_features: Tensor) -> list[Tensor]:
    """For each block and then the final layer, [rows, 1, shifts + scales + gates]."""
    condition = ops.silu(mlp(ops, p, "time", time_features, ops.silu))[:, None]
    names = [f"blocks.{i}.mod" for i in range(c.depth)] + ["final.mod"]
    return [linear(ops, p, name, condition) for name in names]


def velocity(ops: Ops, p: Tensors, c: Dit, z: Tensor, y: Tensor, mods: list[Tensor]) -> Tensor:
    def modulate(h: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
        return ops.layer_norm(h, eps=1e-6) * (1 + scale) + shift

    h = linear(ops, p, "embed", ops.concat([z, y], 1)) + p["pos"]
    for i in range(c.depth):
        name = f"blocks.{i}"
        shift1, scale1, gate1, shift2, scale2, gate2 = ops.split(mods[i], 6, -1)
        q, k, v = ops.split(linear(ops, p, f"{name}.attn.qkv", modulate(h, shift1, scale1)), 3, -1)
        if i == c.depth - 1:  # nothing reads the conditioning tokens after this
            h, q = h[:, c.tokens :], q[:, c.tokens :]
        h = h + gate1 * linear(ops, p, f"{name}.attn.out", attend(ops, q, k, v, c.heads))
        h = h + gate2 * mlp(ops, p, f"{name}.mlp", modulate(h, shift2, scale2), ops.gelu_tanh)
    return linear(ops, p, "final.out", modulate(h, *ops.split(mods[-1], 2, -1)))


def dit_outputs(ops: Ops, p: Tensors, inputs: Tensors, c: Dit) -> Tensors:
    z, y, noise = inputs["z"], inputs["z_next"], inputs["noise"]
    if c.predict == "difference":
        y = (y - z) / c.difference_scale
    k = ops.xp.asarray(inputs["k"], dtype=ops.xp.int32)
    signal, spread = ops.split(inputs["const.mixing"][k][:, None], 2, -1)
    noised = signal * y + spread * noise
    v = velocity(ops, p, c, z, noised, modulations(ops, p, c, inputs["const.time_features"][k]))
    return {"noised": noised, "v": v, "loss": ((v - (signal * noise - spread * y)) ** 2).mean()}


def sample(ops: Ops, p: Tensors, inputs: Tensors, c: Dit) -> tuple[Tensor, list[Tensor]]:
    """The next latent state, and the estimate left by each denoising step."""
    betas, alphas = schedule(c)
    mods = modulations(ops, p, c, inputs["const.time_features"])
    z, noise = inputs["z"], inputs["noise"]
    y, states = noise[0], []
    for k in range(c.steps, -1, -1):
        v = velocity(ops, p, c, z, y, [mod[k : k + 1] for mod in mods])
        clean = math.sqrt(alphas[k]) * y - math.sqrt(1 - alphas[k]) * v
        if k == 0:
            y = clean
        else:
            beta, before, rest = betas[k], alphas[k - 1], 1 - alphas[k]
            y = (
                math.sqrt(before) * beta / rest * clean
                + math.sqrt(1 - beta) * (1 - before) / rest * y
                + math.sqrt(beta * (1 - before) / rest) * noise[c.steps + 1 - k]
            )
        states.append(y)
    return (z + c.difference_scale * y if c.predict == "difference" else y), states


def sample_outputs(ops: Ops, p: Tensors, inputs: Tensors, c: Dit) -> Tensors:
    z_next, states = sample(ops, p, inputs, c)
    loss = ((z_next - inputs["z_next"]) ** 2).mean()
    return {"states": ops.xp.stack(states), "z_next": z_next, "loss": loss}


# Golden files


def parse(key: str, text: str) -> Any:
    if key in ("reconstruction", "predict"):
        return text
    if key in ("kl_weight", "min_noise", "difference_scale"):
        return float(text)
    return tuple(int(n) for n in text.split(",")) if key == "scales" else int(text)


def golden(config: type, tables: Callable, outputs: Callable) -> Golden:
    def run(ops: Ops, params: Tensors, inputs: Tensors, metadata: dict[str, str]) -> Tensors:
        c = config(**{key: parse(key, text) for key, text in metadata.items() if key != "source"})
        constants = {name: ops.constant(t, inputs["noise"]) for name, t in tables(c).items()}
        return outputs(ops, params, {**inputs, **constants}, c)

    return run


GOLDEN: dict[str, Golden] = {
    "aroma_vae_1d": golden(Vae, vae_tables, vae_outputs),
    "aroma_vae_2d": golden(Vae, vae_tables, vae_outputs),
    "aroma_dit": golden(Dit, dit_tables, dit_outputs),
    "aroma_sample": golden(Dit, dit_tables, sample_outputs),
}


# Workloads


def affine(name: str, *shape: int) -> Shapes:
    """A linear layer (outputs, inputs) or a layer norm (width)."""
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def mlp_shapes(name: str, inputs: int, hidden: int, outputs: int) -> Shapes:
    return affine(f"{name}.fc1", hidden, inputs) | affine(f"{name}.fc2", outputs, hidden)


def feed_forward_shapes(name: str, width: int) -> Shapes:
    return affine(f"{name}.norm", width) | mlp_shapes(name, width, 4 * width, width)


def encoder_shapes(c: Vae) -> Shapes:
    fourier, inner = 2 * c.frequencies * c.space_dims, c.cross_heads * c.cross_head_width
    shapes = {"encoder.tokens": (c.tokens, c.width)} | affine("encoder.lift", c.width, c.channels)
    passes = {"encoder.cross": c.width} | ({"encoder.geo": fourier} if c.geometry else {})
    for name, value_width in passes.items():
        for role, width in (("q", c.width), ("k", fourier), ("v", value_width)):
            shapes |= affine(f"{name}.norm_{role}", width)
            shapes[f"{name}.{role}.weight"] = (inner, width)
        shapes |= affine(f"{name}.out", c.width, inner) | feed_forward_shapes(f"{name}_ff", c.width)
    for name in ("encoder.mean", "encoder.logvar"):
        shapes |= affine(name, c.latent, c.width)
    return shapes


def decoder_shapes(c: Vae) -> Shapes:
    fourier = 2 * c.frequencies * c.space_dims
    inner, cross = c.self_heads * c.self_head_width, c.cross_heads * c.cross_head_width
    shapes = {
        **affine("decoder.lift", c.width, c.latent),
        **affine("decoder.attn.norm", c.width),
        "decoder.attn.qkv.weight": (3 * inner, c.width),
        **affine("decoder.attn.out", c.width, inner),
        **feed_forward_shapes("decoder.attn_ff", c.width),
        **affine("decoder.cross.norm_q", fourier),
        **affine("decoder.cross.norm_kv", c.width),
        "decoder.cross.q.weight": (cross, fourier),
        "decoder.cross.kv.weight": (2 * cross, c.width),
        **affine("decoder.cross.out", c.features, cross),
        **affine("inr.out", c.channels, c.inr_width),
    }
    for i in range(c.inr_depth):
        inputs = c.inr_width if i else len(c.scales) * c.features
        shapes |= affine(f"inr.layers.{i}", c.inr_width, inputs)
    return shapes


def dit_shapes(c: Dit) -> Shapes:
    w = c.width
    shapes = {"pos": (2 * c.tokens, w)} | affine("embed", w, c.latent)
    shapes |= mlp_shapes("time", TIME_FEATURES, w, w)
    for i in range(c.depth):
        name = f"blocks.{i}"
        shapes |= affine(f"{name}.mod", 6 * w, w) | mlp_shapes(f"{name}.mlp", w, 4 * w, w)
        shapes |= affine(f"{name}.attn.qkv", 3 * w, w) | affine(f"{name}.attn.out", w, w)
    return shapes | affine("final.mod", 2 * w, w) | affine("final.out", c.latent, w)


def workload(fn: Callable, shapes: Shapes, noise: Shapes, fixed: dict, train: bool) -> Workload:
    """Random parameters (none zero, so no work can be skipped) and Gaussian `noise` inputs."""
    rng = np.random.default_rng(0)

    def parameter(name: str, shape: tuple[int, ...]) -> np.ndarray:
        is_gain = len(shape) == 1 and name.endswith("weight")
        return (is_gain + rng.uniform(-1, 1, shape) * shape[-1] ** -0.5).astype(np.float32)

    inputs: Arrays = {name: np.asarray(values, np.float32) for name, values in fixed.items()}
    inputs |= {name: rng.standard_normal(shape, np.float32) for name, shape in noise.items()}
    return Workload(fn, {name: parameter(name, s) for name, s in shapes.items()}, inputs, train)


def coordinates(grid: Grid) -> np.ndarray:
    axes = np.meshgrid(*(np.linspace(-1, 1, side, endpoint=False) for side in grid), indexing="ij")
    return np.stack(axes, -1).reshape(-1, len(grid))


def vae_training(c: Vae, batch: int, grid: Grid, width: int) -> Workload:
    c = replace(c, width=width)

    def loss(ops: Ops, p: Tensors, inputs: Tensors) -> Tensor:
        inputs = {**inputs, "x_query": inputs["x"], "target": inputs["u"]}
        return vae_outputs(ops, p, inputs, c)["loss"]

    x = coordinates(grid)
    noise: Shapes = {"u": (batch, len(x), c.channels), "noise": (batch, c.tokens, c.latent)}
    shapes = encoder_shapes(c) | decoder_shapes(c)
    return workload(loss, shapes, noise, {"x": x} | vae_tables(c), train=True)


def dit_training(c: Dit, batch: int, width: int) -> Workload:
    c = replace(c, width=width)

    def loss(ops: Ops, p: Tensors, inputs: Tensors) -> Tensor:
        return dit_outputs(ops, p, inputs, c)["loss"]

    noise: Shapes = dict.fromkeys(("z", "z_next", "noise"), (batch, c.tokens, c.latent))
    fixed = {"k": np.arange(batch) % (c.steps + 1)} | dit_tables(c)
    return workload(loss, dit_shapes(c), noise, fixed, train=True)


def rollout_step(vae: Vae, dit: Dit, grid: Grid) -> Workload:
    def predict(ops: Ops, p: Tensors, inputs: Tensors) -> Tensor:
        return decode(ops, p, vae, inputs, sample(ops, p, inputs, dit)[0])

    state = (1, dit.tokens, dit.latent)
    noise = {"z": state, "noise": (dit.steps + 1, *state)}
    fixed = {"x_query": coordinates(grid)} | vae_tables(vae) | dit_tables(dit)
    return workload(predict, dit_shapes(dit) | decoder_shapes(vae), noise, fixed, train=False)


WORKLOADS: dict[str, partial[Workload]] = {
    "aroma-vae-burgers": partial(vae_training, BURGERS_VAE, batch=64, grid=(100,), width=128),
    "aroma-vae-ns": partial(vae_training, NS_VAE, batch=8, grid=(64, 64), width=128),
    "aroma-dit-ns": partial(dit_training, NS_DIT, batch=64, width=128),
    "aroma-step-ns": partial(rollout_step, NS_VAE, NS_DIT, grid=(64, 64)),
}
