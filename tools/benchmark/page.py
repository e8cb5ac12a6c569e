"""The results file, and the marked regions of a page that are written from it."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import chart
from cases import STANDARD, WIDE
from measure import BenchmarkError, Row
from tables import PEER_NAMES, Rows, gain_of_fusion, markdown, speed_up

BEGINNING, END = "<!-- benchmark: ", "<!-- end -->"
REGION = re.compile(f"({BEGINNING}([^\n]+) -->\n).*?({END})", re.DOTALL)


def write_whole(path: Path, content: str) -> None:
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.write_text(content, encoding="utf-8")
    unfinished.replace(path)


def first_line(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.partition("\n")[0]


def describe_machine(nsmc: Path) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return {
        "Processor": f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores",
        "Memory": f"{memory / 2**30:.0f} GiB",
        "C compiler": first_line("sh", "-c", "${NSM_CC:-cc} --version"),
        "Version": first_line(str(nsmc), "--version"),
    }


@dataclass
class Results:
    path: Path
    machine: dict[str, str]
    tables: dict[str, Rows]  # by the names of their regions

    @staticmethod
    def open(path: Path, machine: dict[str, str]) -> "Results":
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            return Results(path, machine, {})
        try:
            results = Results(path, **json.loads(path.read_text(encoding="utf-8")))
        except (ValueError, TypeError) as error:
            raise BenchmarkError(f"{path} is no file of results: {error}") from error
        if results.machine != machine:
            raise BenchmarkError(f"{path} is from another machine or version: delete it, or give other --results")
        return results

    def add(self, region: str, name: str, row: Row) -> None:
        rows = self.tables.get(region, {}) | {name: row}
        order = {case.name: place for place, case in enumerate(STANDARD + WIDE)}
        self.tables[region] = dict(sorted(rows.items(), key=lambda item: order.get(item[0], len(order))))
        write_whole(self.path, json.dumps({"machine": self.machine, "tables": self.tables}, indent=1) + "\n")


def machine_table(results: Results) -> str:
    rows = [row for table in results.tables.values() for row in table.values()]
    devices = {row["nsmc"]["device"] for row in rows if "nsmc" in row}
    peers = {f"{PEER_NAMES[peer]} {row[peer]['version']}" for row in rows for peer in ("torch", "jax") if peer in row}
    facts = results.machine | {"Device": "; ".join(sorted(devices)), "Peers": ", ".join(sorted(peers))}
    return markdown(["Measured with", ""], ([key, value] for key, value in facts.items() if value), labels=2)


def chart_panels(results: Results, target: str) -> dict[str, chart.Panel]:
    beside_peers, fused = (results.tables.get(f"{section} {target}", {}) for section in ("peers", "fusion"))
    panels = {
        "Speed-up over the fastest peer": {name: gain for name, row in beside_peers.items() if (gain := speed_up(row))},
        "Speed-up over --no-fuse": {name: gain_of_fusion(row) for name, row in fused.items()},
    }
    return {title: panel for title, panel in panels.items() if panel}


def region_names(page: Path) -> list[str]:
    content = page.read_text(encoding="utf-8")
    names = [match[2] for match in REGION.finditer(content)]
    # Otherwise a region would reach to the next one's end, and take the prose between them with it.
    if len(names) != content.count(BEGINNING):
        raise BenchmarkError(f"a region of {page} lacks its {END}")
    return names


def rewrite(page: Path, results: Results, tables: dict[str, str]) -> None:
    """A region for which there are no results stays as it is."""
    contents = dict(tables)
    names = region_names(page)
    # Counts are the same on every machine, and so say nothing of the one that the page's times came from.
    if any(name in tables and not name.startswith("counts") for name in names):
        contents["machine"] = machine_table(results)
    for name in names:
        kind, _, target = name.partition(" ")
        if kind == "chart" and (panels := chart_panels(results, target)):
            image = page.with_name(f"{page.stem}-{target.replace(' ', '-')}.svg")
            write_whole(image, chart.draw(panels))
            contents[name] = f"![{'; '.join(panels)}]({image.name})"

    def fill(region: re.Match[str]) -> str:
        return f"{region[1]}\n{contents[region[2]]}\n\n{END}" if region[2] in contents else region[0]

    write_whole(page, REGION.sub(fill, page.read_text(encoding="utf-8")))
