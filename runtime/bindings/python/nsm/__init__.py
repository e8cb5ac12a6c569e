"""Calls a model that nsmc has trained.

    with nsm.Model("model.safetensors") as model:
        u = model.predict(u0, 0.5)

The options and the arrays are those of nsm.h, the arrays by names such as "start" and "field".
"""

import ctypes
import os
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._library import ARRAYS, DEVICES, MAX_RANK, MAX_SPACE_AXES, PRECISIONS, Grid, Options, default_path, open_library

__all__ = ["Error", "Model"]


class Error(RuntimeError):
    """What libnsm has refused, or has failed to do."""


def _number_of(word: str, choices: Sequence[str]) -> int:
    if word not in choices:
        raise ValueError(f"{word!r} is none of {', '.join(choices)}")
    return choices.index(word)


def _as_int(number: int) -> int:
    """ctypes would keep only the low bits."""
    if ctypes.c_int(number).value != number:
        raise ValueError(f"{number} is too large")
    return number


def _as_grid(sizes: Sequence[int]) -> ctypes.Array[ctypes.c_int]:
    if len(sizes) > MAX_SPACE_AXES:
        raise ValueError(f"a grid has one to three sizes, not {tuple(sizes)}")
    return Grid(*map(_as_int, sizes))


def _without_ones(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size != 1]


class Model:
    """One handle. Its calls release the interpreter's lock, so threads with a Model each work side by side.

    `shapes` has the shape of each array that the model takes or gives. Axes of length 1 may be left out of inputs.
    `names` says what lies along the last axis of the fields, parameters and statics.
    `library` is the path of libnsm.so, or of an exported model's.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        device: str = "cpu",
        gpu: int = 0,
        precision: str = "f32",
        threads: int = 1,
        batch: int = 0,
        grid: Sequence[int] = (),
        points: int = 0,
        query_grid: Sequence[int] = (),
        query_points: int = 0,
        masked: bool = False,
        frames: int = 0,
        gradient_steps: int = 0,
        library: str | os.PathLike[str] | None = None,
    ) -> None:
        options = Options(
            device=_number_of(device, DEVICES),
            gpu=_as_int(gpu),
            precision=_number_of(precision, PRECISIONS),
            threads=_as_int(threads),
            batch=_as_int(batch),
            grid=_as_grid(grid),
            points=_as_int(points),
            query_grid=_as_grid(query_grid),
            query_points=_as_int(query_points),
            masked=bool(masked),
            frames=_as_int(frames),
            gradient_steps=_as_int(gradient_steps),
        )
        self._library = open_library(os.path.abspath(library) if library else default_path())
        self._lock = threading.Lock()
        self._handle = self._library.nsm_load(os.fsencode(path), options)
        self._free = weakref.finalize(self, self._library.nsm_free, self._handle)
        self._free.atexit = False  # a daemon thread may still be inside a call
        if self._library.nsm_error(self._handle):
            raise self._failure()
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.names: dict[str, str] = {}
        sizes = (ctypes.c_int64 * MAX_RANK)()
        for number, name in enumerate(ARRAYS):
            if rank := self._library.nsm_shape(self._handle, number, sizes):
                self.shapes[name] = tuple(sizes[:rank])
            if names := self._library.nsm_names(self._handle, number):
                self.names[name] = names.decode(errors="replace")
        self.description: str = self._library.nsm_describe(self._handle).decode(errors="replace")
        self.time_step: float = self._library.nsm_time_step(self._handle)
        self.duration: float = self._library.nsm_duration(self._handle)

    def predict(self, start: ArrayLike, time: float) -> NDArray[Any]:
        """The field at `time` after the start: in float32 if the start is, and else in float64."""
        given = self._as_input("start", start)
        field = np.empty(self.shapes["field"], given.dtype)
        function = self._library.nsm_predict if given.itemsize == 4 else self._library.nsm_predict_double
        self._call(function, given.ctypes.data, time, field.ctypes.data)
        return field

    def set(self, name: str, values: ArrayLike) -> None:
        """Copies an input. Set "start" last, since it begins a rollout."""
        number, given = _number_of(name, ARRAYS), self._as_input(name, values)
        function = self._library.nsm_set if given.itemsize == 4 else self._library.nsm_set_double
        self._call(function, number, given.ctypes.data)

    def step(self, time: float) -> None:
        """Moves the rollout on by `time`."""
        self._call(self._library.nsm_step, time)

    def get(self, name: str, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """A new array of the field or the latent at the rollout's time, or of a gradient."""
        number, values = _number_of(name, ARRAYS), np.empty(self.shapes.get(name, ()), np.float32)
        self._call(self._library.nsm_get, number, values.ctypes.data)
        return values.astype(dtype, copy=False)

    def seed(self, seed: int) -> None:
        """Begins the model's random numbers again."""
        self._call(self._library.nsm_seed, _as_int(seed))

    def close(self) -> None:
        with self._lock:
            self._free()
            self._handle = None

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        """A copy would share the handle, and go on using it once it was freed."""
        raise TypeError("a Model cannot be copied or pickled: load one in each thread or process")

    def _as_input(self, name: str, values: ArrayLike) -> NDArray[Any]:
        # netCDF4 gives such arrays, and np.asarray would uncover their fill values.
        if hasattr(values, "mask") and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked values: fill them, and for missing points use the option masked")
        given = np.asarray(values)
        wanted = self.shapes.get(name, given.shape)  # libnsm says why it has no such array
        if given.shape != wanted and _without_ones(given.shape) != _without_ones(wanted):
            raise ValueError(f"{name} has the shape {given.shape}, and the model needs {wanted}")
        if given.dtype.char not in "fd" or not (given.dtype.isnative and given.flags.aligned):
            given = given.astype(np.float32 if given.dtype.char == "f" else np.float64, casting="same_kind")
        return np.ascontiguousarray(given)

    def _call(self, function: Any, *arguments: object) -> None:
        with self._lock:
            if not self._handle:
                raise Error("the model is closed")
            if function(self._handle, *arguments):
                raise self._failure()

    def _failure(self) -> Error:
        return Error(self._library.nsm_error(self._handle).decode(errors="replace"))
