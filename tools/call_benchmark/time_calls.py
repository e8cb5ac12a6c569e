"""Measures what a call costs beyond its kernels, from C, Fortran and Python, and the speed of an export.

    python3 tools/call_benchmark/time_calls.py [BUILD_FOLDER]

It needs NumPy, gfortran and make, and prints the tables of docs/embedding.md. All ways of calling take turns in one
thread, and are timed by that thread's CPU time.
"""

import ctypes
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from ctypes import c_float, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.insert(0, str(ROOT / "runtime/bindings/python"))

import nsm  # noqa: E402

MODELS = {
    "One convolution, 12 x 8 x 2": ["grid=12,8"],
    "One convolution, 64 x 48 x 2": ["grid=64,48"],
    "One convolution, 128 x 96 x 2": ["grid=128,96"],
    "One convolution, 256 x 192 x 2": ["grid=256,192"],
    "DiTTO, 128 x 2": ["grid=128", "large=true"],
    "DiTTO, 64 x 48 x 2": ["grid=64,48", "large=true"],
}
ROUNDS, ROUND_SECONDS, LEAD_TIME = 101, 0.002, 0.5

Loop = Callable[[int], object]  # makes so many calls, and gives something true if one failed


def run(*command: object, folder: Path | None = None) -> None:
    done = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def address(array: Any) -> c_void_p:
    return c_void_p(array.ctypes.data)


def from_c(loops: ctypes.CDLL, model: nsm.Model, start: Any, field: Any) -> Loop:
    predict = model._library.nsm_predict if start.dtype == np.float32 else model._library.nsm_predict_double
    return lambda calls: loops.call_from_c(predict, c_void_p(model._handle), address(start), address(field), calls)


def from_python(model: nsm.Model, start: Any, calls: int) -> None:
    for _ in range(calls):
        model.predict(start, LEAD_TIME)


def make_loops(in_c: ctypes.CDLL, in_fortran: ctypes.CDLL, folder: Path) -> dict[str, Loop]:
    model, exported = nsm.Model(folder), nsm.Model(folder / "export", library=folder / "export/libnsm.so")
    double = np.random.default_rng(0).normal(size=model.shapes["start"])
    single = double.astype(np.float32)
    doubles, singles = np.empty_like(double), np.empty_like(single)
    np.testing.assert_array_equal(exported.predict(single, LEAD_TIME), model.predict(single, LEAD_TIME))
    path, sizes = os.fsencode(folder), (1, *double.shape)[-3:]
    in_c.open_kernels.restype = c_void_p
    kernels = c_void_p(in_c.open_kernels(path, address(single), c_float(LEAD_TIME)))
    in_c.run_kernels.restype = None
    in_fortran.load_in_fortran(path, len(path))
    return {
        "kernels": functools.partial(in_c.run_kernels, kernels),
        "C, float": from_c(in_c, model, single, singles),
        "C, double": from_c(in_c, model, double, doubles),
        "Fortran, double": lambda n: in_fortran.call_from_fortran(address(double), address(doubles), *sizes, n),
        "Python, float": functools.partial(from_python, model, single),
        "export": from_c(in_c, exported, single, singles),
    }


def microseconds(loop: Loop, calls: int) -> float:
    """Of one call, after another that warms the caches."""
    loop(1)
    began = time.thread_time()
    if loop(calls):
        sys.exit("a call failed")
    return (time.thread_time() - began) / calls * 1e6


def measure(loops: dict[str, Loop]) -> list[dict[str, float]]:
    calls = max(2, round(ROUND_SECONDS * 1e6 / microseconds(loops["kernels"], 100)))
    return [{way: microseconds(loop, calls) for way, loop in loops.items()} for _ in range(ROUNDS)]


def summarise(rounds: list[dict[str, float]]) -> dict[str, str]:
    """Ways are compared within each round, so that the machine's drift cancels."""
    row = {"Kernels, µs": f"{statistics.median(times['kernels'] for times in rounds):.1f}"}
    for way in rounds[0]:
        if way not in ("kernels", "export"):
            row[way] = f"{statistics.median(times[way] - times['kernels'] for times in rounds):+.1f}"
    row["Export's speed"] = f"{100 * statistics.median(times['C, float'] / times['export'] for times in rounds):.0f} %"
    return row


def main(build: Path, scratch: Path) -> None:
    run("cmake", "--build", build, "--target", "nsmc", "nsm", "call_benchmark")
    os.environ["NSM_LIBRARY"] = str(build / "libnsm.so")
    sources = [ROOT / "runtime/bindings/nsm.f90", HERE / "loops.f90"]
    libraries = [build / "libnsm.so", f"-Wl,-rpath,{build}"]
    run("gfortran", "-O2", "-shared", "-fPIC", *sources, *libraries, "-o", "fortran.so", folder=scratch)
    in_c, in_fortran = ctypes.CDLL(str(build / "libcall_benchmark.so")), ctypes.CDLL(str(scratch / "fortran.so"))
    for number, (name, constants) in enumerate(MODELS.items()):
        folder = scratch / str(number)
        defines = [f"--define={constant}" for constant in constants]
        run(build / "nsmc", "train", HERE / "model.nsm", "--device=cpu", "-o", folder, *defines)
        run(build / "nsmc", "export", folder, "-o", folder / "export")
        run("make", folder=folder / "export")
        row = summarise(measure(make_loops(in_c, in_fortran, folder)))
        if number == 0:
            print("| Model |", " | ".join(row), "|\n| --- |" + " ---: |" * len(row))
        print(f"| {name} |", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build").resolve(), Path(temporary))
