"""What a peer model hands to the runner."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

Ops = SimpleNamespace  # from frameworks.py
Tensor = Any  # of either framework
Tensors = dict[str, Tensor]
Arrays = dict[str, np.ndarray]
Grid = tuple[int, ...]

# Maps the parameters, inputs and metadata of a golden file to its outputs.
Golden = Callable[[Ops, Tensors, Tensors, dict[str, str]], Tensors]


@dataclass
class Workload:
    """`fn(ops, params, inputs)` returns the loss if `train`, and otherwise the prediction."""

    fn: Callable[[Ops, Tensors, Tensors], Tensor]
    params: Arrays
    inputs: Arrays
    train: bool
