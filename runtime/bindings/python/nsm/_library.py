"""nsm.h, in the terms of ctypes."""

import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_void_p

DEVICES = ("cpu", "cuda")
PRECISIONS = ("f32", "tf32", "bf16")
ARRAYS = (
    "start",
    "parameters",
    "statics",
    "points",
    "query_points",
    "mask",
    "times",
    "weights",
    "latent",
    "field",
    "start_gradient",
    "parameters_gradient",
    "statics_gradient",
    "points_gradient",
    "query_points_gradient",
    "time_gradient",
)
MAX_RANK = 6
MAX_SPACE_AXES = 3
Grid = c_int * MAX_SPACE_AXES


class Options(ctypes.Structure):
    _fields_ = [
        ("device", c_int),
        ("gpu", c_int),
        ("precision", c_int),
        ("threads", c_int),
        ("batch", c_int),
        ("grid", Grid),
        ("points", c_int),
        ("query_grid", Grid),
        ("query_points", c_int),
        ("masked", c_int),
        ("frames", c_int),
        ("gradient_steps", c_int),
    ]


_PREDICT = (c_int, [c_void_p, c_void_p, c_double, c_void_p])
_COPY = (c_int, [c_void_p, c_int, c_void_p])
_SIGNATURES: dict[str, tuple[object, Sequence[type]]] = {
    "load": (c_void_p, [c_char_p, POINTER(Options)]),
    "free": (None, [c_void_p]),
    "error": (c_char_p, [c_void_p]),
    "describe": (c_char_p, [c_void_p]),
    "shape": (c_int, [c_void_p, c_int, POINTER(c_int64)]),
    "names": (c_char_p, [c_void_p, c_int]),
    "time_step": (c_double, [c_void_p]),
    "duration": (c_double, [c_void_p]),
    "predict": _PREDICT,
    "predict_double": _PREDICT,
    "set": _COPY,
    "set_double": _COPY,
    "get": _COPY,
    "step": (c_int, [c_void_p, c_double]),
    "seed": (c_int, [c_void_p, c_int]),
}


def default_path() -> str:
    return os.environ.get("NSM_LIBRARY") or "libnsm.so.0"


@functools.cache
def open_library(path: str) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise OSError(f"{error}; install nsmc, or give the path of libnsm.so in NSM_LIBRARY") from None
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, f"nsm_{name}")
        function.restype, function.argtypes = result, arguments
    return library
