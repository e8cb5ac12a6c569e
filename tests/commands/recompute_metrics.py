"""Recomputes every figure of `nsmc eval --json` from the file of `nsmc predict`, by the text of docs/metrics.md.

It shares nothing with the product: it works on whole arrays in float64, with NaN for what is missing, and mirrors
an axis that is not periodic where the product takes a cosine transform.

    recompute_metrics.py NSMC
"""

import json
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

Array = Any  # [run, frame, field, point], unless it says otherwise
SEEN = 4

MODEL = """import optimizers
data runs = file("truth.h5", fields = {fields}, axes = "{axes}", time = "t", coordinates = {coordinates},
                 seen = {seen}, split = [0.5, 0.5])
block Idle() {{ param weight: [1] = 0 }}
model idle = Idle()
fn kept(case) = 1 if case.mask == none else case.mask
advance(u, case) = u + 0.1 * sin(3 * u + case.x[..., :1]) * kept(case)
train(batch = 1, steps = 1) {{
  sample u, case from runs.windows(2)
  minimize sum(idle.weight) + sum(kept(case) * case.x) with sgd(0)
}}
"""


@dataclass
class Case:
    grid: tuple[int, ...]
    periodic: tuple[bool, ...] | None  # None for scattered points
    fields: tuple[str, ...] = ("u",)
    runs: int = 4
    frames: int = 6
    gaps: bool = False
    options: tuple[str, ...] = ()


CASES = [
    Case((150,), (True,), ("density", "pressure"), runs=37, frames=29),  # more than one block of fields
    Case((47,), (False,), options=("--members", "3", "--noise", "0.2")),  # a prime length
    Case((12, 19), (True, False), ("u", "v"), gaps=True),
    Case((6, 7, 9), (False, True, True)),
    Case((21,), None, ("u", "v")),
]


def write_truth(case: Case) -> Array:
    """Waves and a little noise, with a slope along each axis that is not periodic. The last field has a large mean."""
    random = np.random.default_rng(1)
    shape = (case.runs, case.frames, len(case.fields), *case.grid)
    truth = 0.02 * random.normal(size=shape)
    for axis, x in enumerate(np.meshgrid(*(np.arange(n) / n for n in case.grid), indexing="ij")):
        phase = random.uniform(0, 7, shape[:3]).reshape(*shape[:3], *[1] * len(case.grid))
        truth += 0.3 * np.sin(2 * np.pi * x + phase) + (5 * x if case.periodic and not case.periodic[axis] else 0)
    truth[:, :, 1:] += 300
    if case.gaps:
        truth[1, ..., 3:5, 6:9] = np.nan  # in every frame
        truth[2, 0, :, 7, 2:5] = truth[2, 3, :, 1:4, 5] = truth[3, 2] = np.nan
    with h5py.File("truth.h5", "w") as file:
        file["t"] = 0.5 * np.arange(case.frames)
        if case.periodic:
            for name, length in zip("xyz", case.grid):
                file[name] = np.linspace(0, 1, length)
        else:
            points = random.uniform(size=(case.runs, *case.grid))
            points[1, 15:] = truth[1, ..., 15:] = np.nan
            file["x"] = points
        for number, name in enumerate(case.fields):
            file[name] = truth[:, :, number].astype(np.float32)
            file[name].attrs["units"] = f"units of {name}"
            if case.gaps:
                file[name].attrs["_FillValue"] = np.float32(np.nan)
    return truth.astype(np.float32).astype(np.float64).reshape(*shape[:3], -1)


def read_result(name: str, case: Case) -> Array:
    with h5py.File("predicted.h5") as file:
        values = file[name][...].astype(np.float64)
    return values.reshape(case.runs, case.frames, -1, len(case.fields)).swapaxes(2, 3)


def powers(values: Array, case: Case) -> tuple[Array, Array]:
    """Each mode's wave number, and its share of the mean square."""
    assert case.periodic
    present = np.mean(~np.isnan(values), -1, keepdims=True)
    values = np.nan_to_num(values).reshape(*values.shape[:-1], *case.grid)
    axes = range(-len(case.grid), 0)
    for axis, periodic in zip(axes, case.periodic):
        values = values if periodic else np.concatenate([values, np.flip(values, axis)], axis)
    frequencies = np.meshgrid(*(np.fft.fftfreq(values.shape[axis]) for axis in axes), indexing="ij")
    wavenumbers = max(case.grid) * np.sqrt(sum(f**2 for f in frequencies)).ravel()
    modes = np.fft.fftn(values, axes=axes, norm="forward").reshape(*present.shape[:-1], -1)
    # The highest mode of a mirrored axis is always empty, and is no cosine of the grid.
    exists = np.all([periodic | ~np.isclose(f.ravel(), -0.5) for f, periodic in zip(frequencies, case.periodic)], 0)
    return wavenumbers[exists], np.abs(modes[..., exists]) ** 2 / present


def band_edges(case: Case) -> Array:
    longest = max(case.grid)
    edges = np.geomspace(2 * np.pi / longest, np.pi * np.sqrt(len(case.grid)) + 1e-6, 4)
    return edges[1:3] * longest / (2 * np.pi)


def centred(values: Array) -> Array:
    return values - np.nanmean(values, -1, keepdims=True)


def score(guess: Array, truth: Array, case: Case) -> dict[str, Any]:
    error = guess - truth
    guess, truth = guess + 0 * error, truth + 0 * error
    a, b = centred(guess), centred(truth)
    mse = np.nanmean(error**2, -1)
    terms = {
        "mse": mse,
        "vrmse": np.sqrt(mse / (np.nanvar(truth, -1, ddof=1) + 1e-7)),
        "max_error": np.nanmax(np.abs(error), -1),
        "correlation": np.nansum(a * b, -1) / np.sqrt(np.nansum(a * a, -1) * np.nansum(b * b, -1)),
        "mean_drift": np.abs(np.nanmean(error, -1)),
    }
    if case.periodic:
        wavenumbers, power = powers(error, case)
        for number, band in enumerate(["mse_low", "mse_middle", "mse_high"]):
            terms[band] = power[..., np.digitize(wavenumbers, band_edges(case)) == number].sum(-1)
    figures = {"mse_in_t": np.nanmean(mse[:, :SEEN]), "mse_out_t": np.nanmean(mse[:, SEEN:])}
    for name, values in terms.items():
        combine = np.nanmax if name == "max_error" else np.nanmean
        figures[name], figures[f"{name}_by_frame"] = combine(values[:, 1:]), combine(values, (0, 2))
    errors, squares = np.nansum(error**2, (2, 3)), np.nansum(truth**2, (2, 3))
    figures["relative_l2"] = np.mean(np.sqrt(errors[:, 1:].sum(1) / squares[:, 1:].sum(1)))
    figures["relative_l2_by_frame"] = np.nanmean(np.sqrt(errors / squares), 0)
    return figures


def score_all(predicted: Array, spread: Array, truth: Array, case: Case) -> dict[str, Any]:
    figures = score(predicted, truth, case)
    figures |= {f"persistence_{key}": value for key, value in score(truth[:, :1], truth, case).items()}
    if case.options:
        figures["spread"] = np.sqrt(np.mean(spread[:, 1:] ** 2))
        figures["spread_by_frame"] = np.sqrt(np.mean(spread**2, (0, 2, 3)))
    return figures


def spectrum(values: Array, case: Case) -> tuple[Array, Array]:
    """Of values [run, point]: the middle of each shell, and its power for a unit of wave number."""
    wavenumbers, power = powers(values, case)
    whole = np.floor(wavenumbers + 0.5 + 1e-9)
    starts = np.array([*range(1, 32), *range(32, 64, 2), *range(64, 129, 4)])
    starts = starts[: np.searchsorted(starts, whole.max(), "right") + 1]
    totals = np.histogram(whole, starts - 0.5, weights=power.mean(0))[0]
    return (starts[:-1] + starts[1:] - 1) / 2, totals / np.diff(starts)


def recompute(truth: Array, case: Case) -> dict[str, Any]:
    predicted = read_result("u", case)
    spread = read_result("spread", case) if case.options else predicted
    figures = score_all(predicted, spread, truth, case)
    figures |= {"trajectories": case.runs, "windows": 1, "frames": case.frames - 1, "fields": []}
    figures["times"] = 0.5 * np.arange(case.frames)
    norms = [np.nansum(values[:, 1:] ** 2, (1, 2, 3)) for values in (predicted - truth, truth)]
    figures["relative_l2_by_run"] = np.sqrt(norms[0] / norms[1])
    for number, name in enumerate(case.fields):
        own = np.s_[:, :, [number]]
        field = score_all(predicted[own], spread[own], truth[own], case)
        figures["fields"].append(field | {"name": name, "units": f"units of {name}"})
        if not case.periodic:
            continue
        start, wanted, got = truth[:, 0, number], truth[:, -1, number], predicted[:, -1, number]
        signals = {"true": centred(wanted), "predicted": centred(got + 0 * wanted)}
        for kind, values in (signals | {"error": got - wanted, "persistence_error": start - wanted}).items():
            figures["wavenumbers"], figures["fields"][-1][f"{kind}_spectrum"] = spectrum(values, case)
        figures |= {"periodic": case.periodic, "band_edges": band_edges(case)}
    return figures


def compare(actual: dict[str, Any], expected: dict[str, Any]) -> None:
    assert actual.keys() == expected.keys(), actual.keys() ^ expected.keys()
    for key, value in expected.items():
        if key == "fields":
            for pair in zip(actual[key], value, strict=True):
                compare(*pair)
        elif key in ("name", "units"):
            assert actual[key] == value
        else:
            # The product's transforms are in float32. The rest has the nine digits that it prints.
            transformed = any(word in key for word in ("low", "middle", "high", "spectrum"))
            tolerance = 1e-4 if transformed else 1e-8
            np.testing.assert_allclose(np.array(actual[key], float), value, tolerance, 1e-12, err_msg=key)


def nsmc(*arguments: str) -> str:
    return subprocess.run([sys.argv[1], *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def check(case: Case) -> None:
    print(case, flush=True)
    truth = write_truth(case)
    space = list("xyz"[: len(case.grid)])
    axes = ",".join(["n", "t", *(space if case.periodic else "p")])
    source = MODEL.format(fields=json.dumps(case.fields), axes=axes, coordinates=json.dumps(space), seen=SEEN)
    Path("model.nsm").write_text(source)
    nsmc("train", "model.nsm", "-o", "out", "--force", "--threads", "1")
    applied = ["out", "--data", "truth.h5", *case.options, "--threads"]
    nsmc("predict", *applied, "1", "-o", "predicted.h5")
    figures = nsmc("eval", *applied, "1", "--json")
    compare(json.loads(figures), recompute(truth, case))
    if case is CASES[0]:
        assert nsmc("eval", *applied, "3", "--json") == figures


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)  # of frames that are missing wholly
    for each in CASES:
        check(each)
