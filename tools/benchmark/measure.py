"""Running nsmc and the peers. Each section makes one row of a case, and times its own baseline for it."""

import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cases import ROOT, SWITCHES, Case

Figures = dict[str, Any]  # as one process printed them
Row = dict[str, Figures]  # by contender

PEER_MODULES = {"torch": "torch", "torch-compile": "torch", "jax": "jax"}
HELD_TO_AVX2 = {
    "NSM_NO_AVX512": "1",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}
COUNTS = ("launches", "flops", "bytes_moved", "arena_bytes")


class BenchmarkError(Exception):
    pass


def figures_of(command: list[str], environment: dict[str, str] | None = None) -> Figures:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (environment or {}), check=False)
    if done.returncode:
        cause = "\n".join(done.stderr.splitlines()[-8:])
        raise BenchmarkError(f"{shlex.join(command)} ended with status {done.returncode}\n{cause}")
    return json.loads(done.stdout)


@dataclass(frozen=True)
class Runner:
    nsmc: Path
    device: str
    precision: str
    seconds: float
    peers: tuple[str, ...]
    environment: dict[str, str] = field(default_factory=dict)

    def command(self, verb: str, case: Case, *options: str) -> list[str]:
        target = ["--device", self.device, "--precision", self.precision]
        return [str(self.nsmc), verb, str(case.source), "--json", *target, *case.options, *options]

    def count(self, case: Case, *options: str) -> Figures:
        figures = figures_of(self.command("check", case, *options))
        return {key: figures[key] for key in COUNTS}

    def time(self, case: Case, *options: str, cache: str | None = None) -> Figures:
        command = self.command("bench", case, "--seconds", str(self.seconds), *options)
        return figures_of(command, self.environment | ({"NSM_CACHE_DIR": cache} if cache else {}))

    def time_peer(self, case: Case, peer: str) -> Figures:
        """A peer counts at its faster of the precision and f32, which on a CPU is often f32."""
        command = [sys.executable, str(ROOT / "tools" / "peers" / "run.py"), "time", case.workload, *case.options]
        command += ["--peer", peer, "--device", self.device, "--seconds", str(self.seconds)]
        runs = [figures_of([*command, "--dtype", dtype], self.environment) for dtype in sorted({self.precision, "f32"})]
        return min(runs, key=lambda run: run["ms_per_step"]) | {"peak_mib": min(run["peak_mib"] for run in runs)}


def require_same_work(peer: str, theirs: Figures, ours: Figures) -> None:
    if theirs["parameters"] != ours["parameters"]:
        raise BenchmarkError(f"nsmc's model has {ours['parameters']} parameters, and {peer}'s {theirs['parameters']}")
    if theirs["input_values"] not in [math.prod(shape) for shape in ours["inputs"].values()]:
        raise BenchmarkError(f"no input of nsmc has the {theirs['input_values']} values of {peer}'s batch")


def beside_peers(runner: Runner, case: Case, cache: str | None = None) -> Row:
    """nsmc runs before and after the peers, so that a drift in the machine's speed favours neither."""
    row = {"before": runner.time(case, cache=cache)}
    for peer in runner.peers if case.has_peers else ():
        row[peer] = runner.time_peer(case, peer)
        require_same_work(peer, row[peer], row["before"])
    return row | {"nsmc": runner.time(case, cache=cache)}


def peers(runner: Runner, case: Case) -> Row:
    """With an empty cache, the run before the peers is a cold start and the one after them a warm one."""
    with tempfile.TemporaryDirectory() as cache:
        return beside_peers(runner, case, cache)


def wide(runner: Runner, case: Case) -> Row:
    """torch.compile would take minutes for each size."""
    return beside_peers(replace(runner, peers=tuple(peer for peer in runner.peers if peer != "torch-compile")), case)


def avx2(runner: Runner, case: Case) -> Row:
    return wide(replace(runner, environment=HELD_TO_AVX2), case)


def fusion(runner: Runner, case: Case) -> Row:
    return {
        "nsmc": runner.count(case) | runner.time(case),
        "unfused": runner.count(case, "--no-fuse") | runner.time(case, "--no-fuse"),
    }


def switches(runner: Runner, case: Case) -> Row:
    """A switch that changes none of the counts had nothing to act on, and is not timed."""
    counts, row = runner.count(case), {"nsmc": runner.time(case)}
    for switch in SWITCHES:
        if runner.count(case, "--switch-off", switch) != counts:
            row[switch] = runner.time(case, "--switch-off", switch)
    return row


def threads(runner: Runner, case: Case) -> Row:
    return {"one": runner.time(case, "--threads", "1"), "two": runner.time(case, "--threads", "2")}


def counts(runner: Runner, case: Case) -> Row:
    gpu = replace(runner, device="cuda")
    return {"fused": gpu.count(case), "unfused": gpu.count(case, "--no-fuse")}
