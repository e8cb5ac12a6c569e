"""Time a workload in a peer framework, or check the peer models against the golden files.

    python run.py check GOLDEN_FOLDER
    python run.py time aroma-dit-ns --peer torch-compile [--device cuda] [--dtype bf16] [-D batch=7]

A training step is forward, backward and an AdamW update. `time` prints one JSON object.
Workloads and sizes have the names of the files and constants in examples/bench.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import aroma
import ditto
import fno
import numpy as np
from frameworks import jax_ops, torch_ops
from workload import Tensor, Tensors, Workload

WORKLOADS = aroma.WORKLOADS | ditto.WORKLOADS | fno.WORKLOADS
GOLDEN = aroma.GOLDEN | ditto.GOLDEN | fno.GOLDEN
LEARNING_RATE = 1e-4
# Keeping freed memory mapped spares the peers their page faults: 5 to 25 % of a step.
MALLOC_TUNING = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1"
LEAST_ROUNDS, MOST_ROUNDS = 3, 7

Action = Callable[[], object]


def torch_step(work: Workload, device: str, dtype: str, compiled: bool) -> tuple[Action, Action]:
    """Returns one step, and a function that waits for the device."""
    import torch

    cuda = device == "cuda"
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = dtype != "f32"
    torch.set_flush_denormal(True)
    ops = torch_ops()
    params = {k: torch.tensor(v, device=device, requires_grad=work.train) for k, v in work.params.items()}
    inputs = {k: torch.tensor(v, device=device) for k, v in work.inputs.items()}

    def forward(params: Tensors, inputs: Tensors) -> Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=dtype == "bf16"):
            return work.fn(ops, params, inputs)

    if compiled and not cuda:
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        if not pick_vec_isa():
            sys.exit("torch.compile would silently emit scalar code: use the compiler of environment.yml")
    if compiled:
        forward = torch.compile(forward, mode="reduce-overhead" if cuda else None)
        for tensor in [*params.values(), *inputs.values()] if cuda else []:
            torch._dynamo.mark_static_address(tensor)
    optimizer: Any = torch.optim.AdamW(params.values(), LEARNING_RATE, fused=True) if work.train else None

    def train() -> None:
        optimizer.zero_grad()
        forward(params, inputs).backward()
        optimizer.step()

    @torch.no_grad()
    def infer() -> None:
        forward(params, inputs)

    return train if work.train else infer, torch.cuda.synchronize if cuda else lambda: None


def jax_step(work: Workload, device: str, dtype: str) -> tuple[Action, Action]:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_default_matmul_precision", "highest" if dtype == "f32" else "default")
    ops, tree = jax_ops(), jax.tree.map
    params, inputs = tree(jnp.asarray, (work.params, work.inputs))

    def forward(params: Tensors, inputs: Tensors) -> Tensor:
        if dtype == "bf16":
            params, inputs = tree(lambda a: a.astype("bfloat16") if a.dtype == "float32" else a, (params, inputs))
        return work.fn(ops, params, inputs)

    def adamw(state: Any, inputs: Tensors) -> Any:
        params, m, v, n = state
        grads = jax.grad(forward)(params, inputs)
        m = tree(lambda m, g: 0.9 * m + 0.1 * g, m, grads)
        v = tree(lambda v, g: 0.999 * v + 0.001 * g * g, v, grads)

        def update(p: Tensor, m: Tensor, v: Tensor) -> Tensor:
            return p - LEARNING_RATE * (m / (1 - 0.9**n) / (jnp.sqrt(v / (1 - 0.999**n)) + 1e-8) + 0.01 * p)

        return tree(update, params, m, v), m, v, n + 1

    train, infer = jax.jit(adamw, donate_argnums=0), jax.jit(forward)
    state = (params, tree(jnp.zeros_like, params), tree(jnp.zeros_like, params), jnp.float32(1))

    def step() -> None:
        nonlocal state
        state = train(state, inputs) if work.train else infer(params, inputs)

    return step, lambda: jax.block_until_ready(state)


def peak_mib(peer: str, device: str) -> float:
    if device == "cpu":
        # As nsmc does: the peak that getrusage gives includes that of the process that started this one.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    if peer == "jax":
        return sys.modules["jax"].devices()[0].memory_stats()["peak_bytes_in_use"] / 2**20
    return sys.modules["torch"].cuda.max_memory_reserved() / 2**20


def make_workload(name: str, defines: list[str]) -> Workload:
    sizes = dict(WORKLOADS[name].keywords)
    for define in defines:
        key, _, text = define.partition("=")
        if key not in sizes:
            sys.exit(f"-D {define}: the sizes of {name} are {', '.join(sizes)}")
        default = sizes[key]
        if isinstance(default, bool):
            if text not in ("true", "false"):
                sys.exit(f"-D {define}: {key} is true or false")
            sizes[key] = text == "true"
            continue
        numbers = tuple(int(word) if word.isdecimal() else 0 for word in text.split(","))
        count = len(default) if isinstance(default, tuple) else 1
        if len(numbers) != count or 0 in numbers:
            sys.exit(f"-D {define}: {key} takes {count} whole number(s) above 0")
        sizes[key] = numbers if isinstance(default, tuple) else numbers[0]
    return WORKLOADS[name](**sizes)


def time_workload(args: argparse.Namespace) -> None:
    start = time.perf_counter()
    work = make_workload(args.workload, args.defines)
    if args.peer == "jax":
        step, wait = jax_step(work, args.device, args.dtype)
    else:
        step, wait = torch_step(work, args.device, args.dtype, args.peer == "torch-compile")

    def seconds_per_step(steps: int) -> float:
        before = time.perf_counter()
        for _ in range(steps):
            step()
        wait()
        return (time.perf_counter() - before) / steps

    seconds_per_step(1)
    first_step = time.perf_counter() - start
    seconds_per_step(1)  # torch.compile records its CUDA graph in the second step
    pace = seconds_per_step(1)
    rounds = min(max(round(args.seconds / pace), LEAST_ROUNDS), MOST_ROUNDS)
    steps = max(1, round(args.seconds / rounds / pace))
    median = statistics.median(seconds_per_step(steps) for _ in range(rounds))
    labels = {key: getattr(args, key) for key in ("workload", "peer", "device", "dtype")}
    figures = {
        "version": sys.modules["jax" if args.peer == "jax" else "torch"].__version__,
        "ms_per_step": round(median * 1e3, 4),
        "first_step_s": round(first_step, 3),
        "peak_mib": round(peak_mib(args.peer, args.device), 1),
        "parameters": sum(p.size for p in work.params.values()),
        "input_values": max(work.inputs[key].size for key in ("u", "z") if key in work.inputs),
    }
    print(json.dumps(labels | figures))


def check_goldens(args: argparse.Namespace) -> None:
    import torch
    from safetensors import safe_open

    worst = 0.0
    for stem, model in GOLDEN.items():
        with safe_open(args.folder / f"{stem}.safetensors", "pt") as file:
            metadata, tensors = file.metadata(), {key: file.get_tensor(key) for key in file.keys()}
        params, inputs, outputs, grads = (
            {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}
            for prefix in ("param.", "input.", "output.", "grad.")
        )
        got = model(torch_ops(), {k: t.requires_grad_() for k, t in params.items()}, inputs, metadata)
        errors = [torch.dist(got[k], want) / want.norm() for k, want in outputs.items()]
        if grads:
            got["loss"].backward()
            missed = torch.cat([(params[k].grad - want).flatten() for k, want in grads.items()])
            errors.append(missed.norm() / torch.cat([want.flatten() for want in grads.values()]).norm())
        error = np.max([e.item() for e in errors])
        worst = np.maximum(worst, error)
        print(f"{stem:20} relative error {error:.1e}")
    sys.exit(0 if worst < 1e-4 else 1)


def main() -> None:
    if "GLIBC_TUNABLES" not in os.environ:
        # A pinned OPENBLAS_CORETYPE would hold PyTorch to older vector instructions, unasked.
        kept = "OPENBLAS_CORETYPE" if "ATEN_CPU_CAPABILITY" in os.environ else None
        env = {key: value for key, value in os.environ.items() if key == kept or not key.startswith("OPENBLAS_")}
        os.execve(sys.executable, [sys.executable, *sys.argv], env | {"GLIBC_TUNABLES": MALLOC_TUNING})
    # torch.compile must find the compiler of this environment, activated or not.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    check = commands.add_parser("check")
    check.add_argument("folder", type=Path)
    check.set_defaults(run=check_goldens)
    timer = commands.add_parser("time")
    timer.add_argument("workload", choices=WORKLOADS)
    timer.add_argument("--peer", choices=["torch", "torch-compile", "jax"], default="torch")
    timer.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    timer.add_argument("--dtype", choices=["f32", "tf32", "bf16"], default="f32")
    timer.add_argument("--seconds", type=float, default=3)
    timer.add_argument("-D", dest="defines", action="append", default=[], metavar="SIZE=VALUE")
    timer.set_defaults(run=time_workload)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
