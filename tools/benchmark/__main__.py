"""Measures the figures of docs/performance.md, prints them, and rewrites that page's marked regions.

    python tools/benchmark                                  everything
    python tools/benchmark --resume                         what an earlier run left undone
    python tools/benchmark fusion --workloads fno-2d        one row
    python tools/benchmark fusion --workloads mine.nsm      any file, without peers

Each row goes into the results file as soon as it is measured, and the tables show all that the file holds.
"""

import argparse
import math
import os
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import measure
import page
import tables
from cases import ROOT, STANDARD, SWITCHED, WIDE, Case
from measure import PEER_MODULES, BenchmarkError, Row, Runner

SECTIONS: dict[str, tuple[Callable[[Runner, Case], Row], Callable[[tables.Rows], str]]] = {
    "counts": (measure.counts, tables.counts),
    "peers": (measure.peers, tables.peers),
    "fusion": (measure.fusion, tables.fusion),
    "threads": (measure.threads, tables.threads),
    "wide": (measure.wide, tables.wide),
    "avx2": (measure.avx2, tables.avx2),
    "switches": (measure.switches, tables.switches),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/benchmark", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; default: all")
    add("--workloads", metavar="LIST", default="", help="names as in the tables, or paths of .nsm files")
    add("--peers", metavar="LIST", default=",".join(PEER_MODULES), help="or none; default: %(default)s")
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--precision", choices=["f32", "tf32", "bf16"], default="f32")
    add("--seconds", type=float, default=1, metavar="S", help="of each timing; default: %(default)s")
    add("--resume", action="store_true", help="skip the rows that the results file has")
    add("--results", type=Path, default=ROOT / "build/benchmark.json", metavar="FILE", help="default: %(default)s")
    add("--page", type=Path, default=ROOT / "docs/performance.md", metavar="FILE", help="default: %(default)s")
    add("--nsmc", type=Path, default=ROOT / "build/nsmc", metavar="FILE", help="default: %(default)s")
    args = parser.parse_intermixed_args()

    def require_among(kind: str, words: list[str], known: list[str]) -> None:
        for word in words:
            if word not in known:
                parser.error(f"there is no {kind} '{word}', only {', '.join(known)}")

    words = [word for word in args.workloads.split(",") if word]
    args.files = [Path(word) for word in words if word.endswith(".nsm")]
    args.workloads = [word for word in words if not word.endswith(".nsm")]
    args.peers = [] if args.peers == "none" else args.peers.split(",")
    require_among("section", args.sections, list(SECTIONS))
    require_among("workload", args.workloads, sorted({case.workload for case in STANDARD + WIDE}))
    require_among("peer", args.peers, list(PEER_MODULES))
    if not 0 < args.seconds < math.inf:
        parser.error("--seconds must be above 0")
    args.sections = args.sections or [
        name for name in SECTIONS if name not in ("threads", "avx2") or args.device == "cpu"
    ]
    return args


def choose_cases(section: str, args: argparse.Namespace) -> list[Case]:
    cases = WIDE if section == "wide" else STANDARD
    if not args.workloads and not args.files:
        return [case for case in cases if section != "switches" or case.workload in SWITCHED]
    own = [] if section == "wide" else [Case(path.name, path, has_peers=False) for path in args.files]
    return [case for case in cases if case.workload in args.workloads] + own


def region_of(section: str, args: argparse.Namespace) -> str:
    return f"{section} {'cuda' if section == 'counts' else args.device} {args.precision}"


def require_peers(peers: list[str]) -> None:
    missing = sorted({PEER_MODULES[peer] for peer in peers if not find_spec(PEER_MODULES[peer])})
    if missing:
        raise BenchmarkError(
            f"{sys.executable} lacks {' and '.join(missing)}. Give --peers none, or install the peers:\n"
            f"  micromamba create -y -p {ROOT}/build/peers -f {ROOT}/tools/peers/environment.yml\n"
            f"  {ROOT}/build/peers/bin/python {ROOT}/tools/benchmark"
        )


def measure_rows(work: list[tuple[str, Case]], results: page.Results, args: argparse.Namespace) -> int:
    """Goes on after a failure, and returns how many there were."""
    runner = Runner(args.nsmc, args.device, args.precision, args.seconds, tuple(args.peers))
    failures = 0
    for place, (section, case) in enumerate(work, 1):
        print(f"[{place}/{len(work)}] {section}: {case.name}", end="", file=sys.stderr, flush=True)
        start = time.monotonic()
        try:
            results.add(region_of(section, args), case.name, SECTIONS[section][0](runner, case))
            print(f" ({time.monotonic() - start:.0f} s)", file=sys.stderr)
        except BenchmarkError as error:
            print(f" FAILED: {error}", file=sys.stderr)
            failures += 1
    return failures


def report(results: page.Results, args: argparse.Namespace) -> None:
    written = {region: SECTIONS[region.split()[0]][1](rows) for region, rows in results.tables.items()}
    page.rewrite(args.page, results, written)
    marked = page.region_names(args.page)
    for region in (region_of(section, args) for section in args.sections):
        if region in written:
            note = "" if region in marked else f" ({args.page.name} has no region of this name)"
            print(f"\n{region}{note}\n\n{written[region]}")


def run(args: argparse.Namespace) -> None:
    args.nsmc = args.nsmc.resolve()
    if not os.access(args.nsmc, os.X_OK):
        raise BenchmarkError(f"there is no {args.nsmc}: tools/setup.sh builds it")
    page.region_names(args.page)  # a fault in the page shows now, not after the measurements
    results = page.Results.open(args.results, page.describe_machine(args.nsmc))
    work = [(section, case) for section in args.sections for case in choose_cases(section, args)]
    if not work:
        raise BenchmarkError("these sections have none of these workloads")
    if args.resume:
        work = [(name, case) for name, case in work if case.name not in results.tables.get(region_of(name, args), {})]
    if any(section in ("peers", "wide", "avx2") and case.has_peers for section, case in work):
        require_peers(args.peers)
    try:
        failures = measure_rows(work, results, args)
    finally:
        report(results, args)
    if failures:
        raise BenchmarkError(f"{failures} of {len(work)} rows failed, and keep any earlier figures")


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except (BenchmarkError, OSError) as failure:
        sys.exit(f"benchmark: {failure}")
    except KeyboardInterrupt:
        sys.exit("\nbenchmark: interrupted; --resume goes on from here")
