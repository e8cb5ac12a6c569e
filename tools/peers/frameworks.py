"""One vocabulary of operations over PyTorch and JAX, so that each peer model is written once.

Every entry is the framework's own fastest idiom (fused attention, native norms and
convolutions). Tensors are channels-first and weights have PyTorch's layouts.
"""

from workload import Ops, Tensor


def torch_ops() -> Ops:
    import torch
    import torch.nn.functional as F

    def conv(x: Tensor, w: Tensor, b: Tensor = None, stride: int = 1, padding: int = 0) -> Tensor:
        return (F.conv1d, F.conv2d, F.conv3d)[x.ndim - 3](x, w, b, stride, padding)

    return Ops(
        xp=torch,
        linear=F.linear,
        conv=conv,
        layer_norm=lambda x, w=None, b=None, eps=1e-5: F.layer_norm(x, x.shape[-1:], w, b, eps),
        group_norm=lambda x, groups, w, b, eps=1e-5: F.group_norm(x, groups, w, b, eps),
        attention=F.scaled_dot_product_attention,  # [batch, heads, tokens, width]
        softmax=F.softmax,
        gelu=F.gelu,
        gelu_tanh=lambda x: F.gelu(x, approximate="tanh"),
        silu=F.silu,
        relu=F.relu,
        concat=torch.cat,
        split=lambda x, parts, axis: x.chunk(parts, axis),
        permute=lambda x, *order: x.permute(*order),
        upsample2=lambda x: F.interpolate(x, scale_factor=2, mode="nearest"),
        pad_end=lambda x, axis, n: F.pad(x, (0, 0) * (x.ndim - 1 - axis % x.ndim) + (0, n)),
        rfftn=lambda x, axes: torch.fft.rfftn(x.float(), dim=axes),
        irfftn=lambda x, shape, axes: torch.fft.irfftn(x, s=shape, dim=axes),
        as_complex=torch.view_as_complex,  # last axis is (real, imaginary)
        constant=lambda values, like: torch.as_tensor(values, dtype=like.dtype, device=like.device),
    )


def jax_ops() -> Ops:
    import jax
    import jax.numpy as jnp

    def linear(x: Tensor, w: Tensor, b: Tensor = None) -> Tensor:
        return x @ w.T if b is None else x @ w.T + b

    def per_channel(v: Tensor, x: Tensor) -> Tensor:
        return v.reshape((-1,) + (1,) * (x.ndim - 2))

    def conv(x: Tensor, w: Tensor, b: Tensor = None, stride: int = 1, padding: int = 0) -> Tensor:
        rank = x.ndim - 2
        y = jax.lax.conv_general_dilated(x.astype(w.dtype), w, (stride,) * rank, [(padding, padding)] * rank)
        return y if b is None else y + per_channel(b, y)

    def layer_norm(x: Tensor, w: Tensor = None, b: Tensor = None, eps: float = 1e-5) -> Tensor:
        y = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + eps)
        y = y if w is None else y * w
        return y if b is None else y + b

    def group_norm(x: Tensor, groups: int, w: Tensor, b: Tensor, eps: float = 1e-5) -> Tensor:
        y = layer_norm(x.reshape(x.shape[0], groups, -1), eps=eps).reshape(x.shape)
        return y * per_channel(w, y) + per_channel(b, y)

    def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return jax.nn.softmax(q @ k.swapaxes(-1, -2) * q.shape[-1] ** -0.5, -1) @ v

    def upsample2(x: Tensor) -> Tensor:
        for axis in range(2, x.ndim):
            x = jnp.repeat(x, 2, axis)
        return x

    def pad_end(x: Tensor, axis: int, n: int) -> Tensor:
        return jnp.pad(x, [(0, n * (i == axis % x.ndim)) for i in range(x.ndim)])

    return Ops(
        xp=jnp,
        linear=linear,
        conv=conv,
        layer_norm=layer_norm,
        group_norm=group_norm,
        attention=attention,
        softmax=jax.nn.softmax,
        gelu=lambda x: jax.nn.gelu(x, approximate=False),
        gelu_tanh=jax.nn.gelu,
        silu=jax.nn.silu,
        relu=jax.nn.relu,
        concat=jnp.concatenate,
        split=jnp.split,
        permute=lambda x, *order: x.transpose(order),
        upsample2=upsample2,
        pad_end=pad_end,
        rfftn=lambda x, axes: jnp.fft.rfftn(x.astype(jnp.float32), axes=axes),
        irfftn=lambda x, shape, axes: jnp.fft.irfftn(x, s=shape, axes=axes),
        as_complex=lambda x: jax.lax.complex(*jnp.moveaxis(x.astype(jnp.float32), -1, 0)),
        constant=lambda values, like: jnp.asarray(values, like.dtype),
    )
