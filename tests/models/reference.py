"""Writes expected.json: what layers.nsm and training.nsm must give, according to PyTorch in float64.

The result is committed, so the tests need no Python. Run this again after changing either file.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

Tensors = dict[str, Tensor]


def given(name: str, *shape: int) -> Tensor:
    """The values that library_test.c gives to the variable of this name."""
    i = torch.arange(math.prod(shape), dtype=torch.float64)
    return torch.sin(sum(name.encode()) + 0.9 * i + 0.05 * i * i).reshape(shape)


def weights(path: str, *shape: int, outputs: int | None = None) -> tuple[Tensor, Tensor]:
    return given(f"param.{path}.weight", *shape), given(f"param.{path}.bias", outputs or shape[0])


def channels_last(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return function(x.movedim(-1, 1)).movedim(1, -1)


def convolutions(x: Tensor, plane: Tensor) -> Tensors:
    weight, bias = weights("conv", 2, 4, 3)
    standard = F.layer_norm(weight, (4, 3))
    up = weights("up", 4, 2, 4, outputs=2)
    on_line = {
        "conv": lambda v: F.conv1d(v, standard, bias, padding=1),
        "ring": lambda v: F.conv1d(F.pad(v, (1, 1), "circular"), *weights("ring", 2, 4, 3)),
        "up": lambda v: F.conv_transpose1d(v, *up, stride=2, padding=1),
        "dilated": lambda v: F.conv1d(v, given("input.kernel", 2, 4, 2), dilation=3),
        "group_norm": lambda v: 2 * F.group_norm(v, 2, *weights("group_norm", 4)) + 1,
    }
    on_plane = {
        "strided": lambda v: F.conv2d(F.pad(v, (0, 1, 1, 1)), *weights("strided", 2, 2, 3, 2), stride=(2, 1)),
        "upsample": lambda v: F.interpolate(v, scale_factor=2),
    }
    return {name: channels_last(f, x if name in on_line else plane) for name, f in (on_line | on_plane).items()}


def attention(x: Tensor, other: Tensor) -> Tensors:
    def heads(v: Tensor) -> Tensor:
        return v.unflatten(-1, (2, 2)).transpose(1, 2)

    q, k, v = map(heads, F.linear(x, *weights("attend.qkv", 12, 4)).chunk(3, -1))
    mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
    linear = heads(x).softmax(-1) @ heads(other).softmax(2).mT @ heads(x * other) / math.sqrt(2)
    return {"attend": F.linear(mixed, *weights("attend.out", 4, 4)), "linear_attention": linear.transpose(1, 2)}


def relative_errors(prediction: Tensor, target: Tensor) -> Tensor:
    return (prediction - target).flatten(1).norm(dim=1) / target.flatten(1).norm(dim=1)


def layers() -> Tensors:
    x, other = given("input.x", 2, 5, 4).requires_grad_(), given("input.other", 2, 5, 4)
    plane, t = given("input.plane", 1, 4, 3, 2), given("input.t", 2)
    angles = t[:, None] * 10000 ** -torch.linspace(0, 1, 3, dtype=torch.float64)
    activations = [F.relu, F.silu, F.gelu, lambda v: F.gelu(v, approximate="tanh"), lambda v: F.softplus(v, 1, 99)]
    return (
        convolutions(x, plane)
        | attention(x, other)
        | {
            "linear": F.linear(x, *weights("linear", 3, 4)),
            "layer_norm": F.layer_norm(x, (4,), *weights("layer_norm", 4)),
            "mlp": F.linear(F.gelu(F.linear(x, *weights("mlp.fc1", 5, 4))), *weights("mlp.fc2", 4, 5)),
            "sinusoidal": torch.cat([angles.sin(), angles.cos()], -1),
            "activations": torch.stack([f(30 * t) + f(t) for f in activations]),
            "matmul": plane[0, :, None] @ x[:, :2, :2],
            "stretched": x[:1] @ other.mT,
            "three_operands": torch.einsum("bnc,bmc,b->mn", x, other, t),
            "one_operand": x.sum(1).T,
            "space_to_depth": plane.unflatten(1, (2, 2)).permute(0, 1, 3, 4, 2).flatten(3),
            "losses": torch.stack([F.mse_loss(x, other), F.l1_loss(x, other), relative_errors(x, other).mean()]),
            "zero_target": torch.autograd.grad(relative_errors(x[1:], other[1:]).sum() / 2, x)[0],
        }
    )


class Muon(torch.optim.Optimizer):
    """For matrices only. PyTorch's own rounds to bfloat16."""

    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for w in group["params"]:
            velocity = self.state[w]["velocity"] = 0.95 * self.state[w].get("velocity", 0) + w.grad
            # The iteration acts on each singular value alone.
            u, s, vh = torch.linalg.svd(w.grad + 0.95 * velocity, full_matrices=False)
            s = s / (s.norm() + 1e-7)
            for _ in range(5):
                s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
            w -= group["lr"] * (0.2 * math.sqrt(max(w.shape)) * (u * s) @ vh + group["weight_decay"] * w)


def train(make_optimizers: Callable[[list[Tensor]], list[torch.optim.Optimizer]], rates: list[float]) -> Tensors:
    names = [f"param.{layer}.{part}" for layer in ("fc1", "fc2") for part in ("weight", "bias")]
    w = [p.requires_grad_() for p in (*weights("fc1", 3, 4), *weights("fc2", 4, 3))]
    optimizers = make_optimizers(w)
    start, target = given("input.u", 8, 4), given("input.target", 8, 4)
    for rate in rates:
        F.mse_loss(F.linear(F.gelu(F.linear(start, *w[:2])), *w[2:]), target).backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
            optimizer.zero_grad()
    return dict(zip(names, w))


def main() -> None:
    optim = torch.optim
    results = {
        "layers": {f"output.{name}": value for name, value in layers().items()},
        "sgd": train(lambda w: [optim.SGD(w, momentum=0.9)], [0.05, 0.1, 0.1, 0.07, 0.04]),
        "adam": train(lambda w: [optim.Adam(w, weight_decay=0.1)], [0.05, 0.1, 0.1, 0.075, 0.025]),
        "adamw": train(lambda w: [optim.AdamW(w, weight_decay=0.1)], [0.1, 0.1, 0.1, 0.08, 0.04]),
        "muon": train(lambda w: [Muon(w[::2], 0.1), optim.AdamW(w[1::2], weight_decay=0.1)], [0.1] * 5),
    }

    def entry(name: str, tensor: Tensor) -> str:
        values = [float(f"{value:.10g}") for value in tensor.flatten().tolist()]
        return f'  "{name}": {json.dumps({"shape": list(tensor.shape), "values": values})}'

    groups = [
        f' "{group}": {{\n' + ",\n".join(entry(*item) for item in tensors.items()) + "\n }"
        for group, tensors in results.items()
    ]
    Path(__file__).with_name("expected.json").write_text("{\n" + ",\n".join(groups) + "\n}\n")


if __name__ == "__main__":
    main()
