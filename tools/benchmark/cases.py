"""What is measured."""

from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Case:
    workload: str
    source: Path
    has_peers: bool
    defines: tuple[str, ...] = ()
    variation: str = ""  # what the defines stand for

    @property
    def name(self) -> str:
        return " ".join((self.workload, *self.defines))

    @property
    def options(self) -> list[str]:
        return [word for define in self.defines for word in ("-D", define)]


def bench(workload: str, defines: str = "", variation: str = "") -> Case:
    return Case(workload, ROOT / "examples" / "bench" / f"{workload}.nsm", True, tuple(defines.split()), variation)


def example(workload: str, defines: str, variation: str) -> Case:
    return Case(workload, ROOT / "examples" / f"{workload}.nsm", False, tuple(defines.split()), variation)


STANDARD = [bench(source.stem) for source in sorted((ROOT / "examples" / "bench").glob("*.nsm"), key=lambda p: p.stem)]

# Each switch means compiling the workload again, so by default they are tried on one of each kind of network.
SWITCHED = ("aroma-dit-ns", "aroma-vae-ns", "ditto-2d", "fno-2d")
SWITCHES = ("inlining", "merging", "partitioning", "chaining", "regrouping", "winograd", "recomputing")

# Batches shrink where a step would otherwise take more than a second or two.
WIDE = [
    bench("ditto-1d", "width=24", "width 24"),
    bench("fno-2d", "width=96 batch=4", "width 96"),
    bench("aroma-dit-ns", "width=384 batch=16", "width 384"),
    bench("aroma-vae-burgers", "grid=101", "101 points"),
    bench("ditto-2d", "grid=50,70", "50 x 70"),
    bench("fno-2d", "grid=256,256 batch=2", "256 x 256"),
    bench("ditto-2d-infer", "grid=256,256", "256 x 256"),
    bench("aroma-vae-ns", "batch=1", "batch 1"),
    bench("aroma-dit-ns", "batch=7", "batch 7"),
    bench("aroma-vae-burgers", "batch=256", "batch 256"),
    bench("ditto-2d-infer", "point=true grid=256,256", "DiTTO-point, attention among 8192 tokens"),
    example(
        "dino-transport",
        "grid=64,64 frames=10 trajectories=20 batch=4 code=100 width=64 stages=4 ode_width=512 ode_depth=3",
        "DINO",
    ),
    example("coral-transport", "grid=64,64 trajectories=20 batch=4 code=128 width=128 depth=3", "CORAL"),
]
