"""A Markdown table for each section, from its rows by the names of their cases."""

from collections.abc import Iterable
from statistics import geometric_mean, mean

from cases import SWITCHES, WIDE
from measure import Figures, Row

Rows = dict[str, Row]

PEER_NAMES = {"torch": "PyTorch", "torch-compile": "torch.compile", "jax": "JAX"}
MISSING = "-"


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3
    return f"{value:,.{decimals}f}"


def ratio(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2f}"


def markdown(head: list[str], body: Iterable[list[str]], labels: int = 1) -> str:
    rule = ["---"] * labels + ["---:"] * (len(head) - labels)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body))


def mean_line(head: list[str], column: str, ratios: Iterable[float | None]) -> list[list[str]]:
    known = [value for value in ratios if value is not None]
    if len(known) < 2:
        return []
    return [["Geometric mean", *(f"**{geometric_mean(known):.2f}**" if name == column else "" for name in head[1:])]]


def slowdown(slow: Figures, fast: Figures) -> float:
    return slow["ms_per_step"] / fast["ms_per_step"]


def nsmc_ms(row: Row) -> float:
    return mean(row[run]["ms_per_step"] for run in ("before", "nsmc"))


def least_of_peers(row: Row, key: str) -> float | None:
    return min((row[peer][key] for peer in PEER_NAMES if peer in row), default=None)


def speed_up(row: Row) -> float | None:
    fastest = least_of_peers(row, "ms_per_step")
    return fastest and fastest / nsmc_ms(row)


def gain_of_fusion(row: Row) -> float:
    return slowdown(row["unfused"], row["nsmc"])


def comparison_head(rows: Rows) -> tuple[list[str], list[str]]:
    """The peers that any row has, and the columns of `comparison`."""
    present = [peer for peer in PEER_NAMES if any(peer in row for row in rows.values())]
    return present, ["nsmc, ms", *(PEER_NAMES[peer] for peer in present), "Speed-up", "Peak, MiB", "Of the leanest"]


def comparison(row: Row, present: list[str]) -> list[str]:
    times = [number(row[peer]["ms_per_step"]) if peer in row else MISSING for peer in present]
    peak, leanest = row["nsmc"]["peak_mib"], least_of_peers(row, "peak_mib")
    return [number(nsmc_ms(row)), *times, ratio(speed_up(row)), number(peak), ratio(leanest and peak / leanest)]


def peers(rows: Rows) -> str:
    present, columns = comparison_head(rows)
    head = ["Workload", *columns, "Warm start, s", "Cold start, s"]
    body = [
        [f"`{name}`", *comparison(row, present), f"{row['nsmc']['first_step_s']:.2f}"]
        + [f"{row['before']['first_step_s']:.1f}"]
        for name, row in rows.items()
    ]
    return markdown(head, body + mean_line(head, "Speed-up", map(speed_up, rows.values())))


def wide(rows: Rows) -> str:
    present, columns = comparison_head(rows)
    head = ["Input", "Workload and its `-D`", *columns]
    variations = {case.name: case.variation for case in WIDE}
    body = [[variations.get(name, ""), f"`{name}`", *comparison(row, present)] for name, row in rows.items()]
    return markdown(head, body + mean_line(head, "Speed-up", map(speed_up, rows.values())), labels=2)


def avx2(rows: Rows) -> str:
    present, columns = comparison_head(rows)
    head = ["Workload", *columns]
    body = [[f"`{name}`", *comparison(row, present)] for name, row in rows.items()]
    return markdown(head, body + mean_line(head, "Speed-up", map(speed_up, rows.values())))


def pair(fused: Figures, unfused: Figures, key: str, unit: float = 1) -> list[str]:
    return [f"{run[key]:,}" if key == "launches" else number(run[key] / unit) for run in (fused, unfused)]


def fusion(rows: Rows) -> str:
    head = ["Workload", "ms", "unfused", "Speed-up", "Kernels", "unfused", "MB moved", "unfused"]
    head += ["Peak, MiB", "unfused"]
    body = []
    for name, row in rows.items():
        runs = row["nsmc"], row["unfused"]
        times = [*pair(*runs, "ms_per_step"), ratio(gain_of_fusion(row))]
        sizes = [*pair(*runs, "launches"), *pair(*runs, "bytes_moved", 1e6), *pair(*runs, "peak_mib")]
        body.append([f"`{name}`", *times, *sizes])
    return markdown(head, body + mean_line(head, "Speed-up", map(gain_of_fusion, rows.values())))


def switches(rows: Rows) -> str:
    head = ["Workload", "All on, ms", *(f"`{switch}`" for switch in SWITCHES)]
    body = [
        [f"`{name}`", number(row["nsmc"]["ms_per_step"])]
        + [ratio(slowdown(row[switch], row["nsmc"])) if switch in row else MISSING for switch in SWITCHES]
        for name, row in rows.items()
    ]
    return markdown(head, body)


def threads(rows: Rows) -> str:
    head = ["Workload", "One thread, ms", "Two threads, ms", "Speed-up"]
    gains = {name: slowdown(row["one"], row["two"]) for name, row in rows.items()}
    body = [
        [f"`{name}`", *pair(row["one"], row["two"], "ms_per_step"), ratio(gains[name])] for name, row in rows.items()
    ]
    return markdown(head, body + mean_line(head, "Speed-up", gains.values()))


def counts(rows: Rows) -> str:
    head = ["Workload", "Launches", "unfused", "MB moved", "unfused", "Arena, MB", "unfused"]
    body = []
    for name, row in rows.items():
        runs = row["fused"], row["unfused"]
        sizes = [*pair(*runs, "bytes_moved", 1e6), *pair(*runs, "arena_bytes", 1e6)]
        body.append([f"`{name}`", *pair(*runs, "launches"), *sizes])
    return markdown(head, body)
