"""Coloured-scan Gibbs on sparse Ising models, beside THRML."""

import json
import math
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import PEERS, table, time_median_run, timed

Edges = list[tuple[int, int]]
UPDATES = 200_000_000  # by THRML in one run
LONGER = 5
KERNEL_SPEC = "gibbs:scan=checkerboard"


def grid(rows: int, columns: int) -> Edges:
    sites = rows * columns
    return [(site, site + 1) for site in range(sites) if (site + 1) % columns] + [
        (site, site + columns) for site in range(sites - columns)
    ]


def random_graph(sites: int, degree: int) -> Edges:
    generator = random.Random(1)
    pairs = [sorted(generator.sample(range(sites), 2)) for _ in range(sites * degree // 2)]
    return sorted({(first, second) for first, second in pairs})


def greedy_colours(sites: int, edges: Edges) -> list[int]:
    earlier_neighbours: list[list[int]] = [[] for _ in range(sites)]
    for first, second in edges:
        earlier_neighbours[second].append(first)
    colours = [0] * sites
    for site in range(sites):
        taken = {colours[neighbour] for neighbour in earlier_neighbours[site]}
        colours[site] = min(set(range(len(taken) + 1)) - taken)
    return colours


def as_uai(biases: list[float], edges: Edges, weights: list[float]) -> str:
    scopes = [f"1 {site}" for site in range(len(biases))] + [f"2 {first} {second}" for first, second in edges]
    logs = [[-bias, bias] for bias in biases] + [[weight, -weight, -weight, weight] for weight in weights]
    tables = [" ".join(map(str, [len(entries), *map(math.exp, entries)])) for entries in logs]
    return "\n".join(map(str, ["MARKOV", len(biases), "2 " * len(biases), len(scopes), *scopes, *tables]))


def create_graphs() -> dict[str, Edges]:
    return {
        "grid of 31 x 33": grid(31, 33),
        "random graph of 1,501 sites and mean degree 6": random_graph(1501, 6),
    }


def write_ising_model(edges: Edges, stem: Path) -> int:
    """Write STEM.uai for manychain and STEM.json for THRML, and return the site count."""
    sites = max(map(max, edges)) + 1
    generator = random.Random(2)
    biases, weights = ([generator.gauss(0, 0.3) for _ in range(count)] for count in (sites, len(edges)))
    stem.with_suffix(".uai").write_text(as_uai(biases, edges, weights))
    model = {"biases": biases, "edges": edges, "weights": weights, "colours": greedy_colours(sites, edges)}
    stem.with_suffix(".json").write_text(json.dumps(model))
    return sites


def measure_row(name: str, edges: Edges, program: Path, directory: Path) -> list[object]:
    sites = write_ising_model(edges, directory / "ising")
    peer_rate = 0.0
    for chains in (128, 1024):
        sweeps = UPDATES // (chains * sites)
        peer = timed(sys.executable, PEERS / "thrml_peer.py", directory / "ising.json", chains, sweeps).result
        peer_rate = max(peer_rate, chains * sweeps * sites / peer["seconds"])
    steps = LONGER * sweeps * sites
    options = ["--kernel", KERNEL_SPEC, "--chains", chains, "--steps", steps, "--device", "cpu"]
    run = time_median_run(3, program, "sample", "uai", directory / "ising.uai", *options)
    total = run.result["quantities"][0]
    if abs(total["mean"] - peer["mean_sum"]) > 5 * total["sd"] / math.sqrt(chains):
        sys.exit(f"THRML and manychain disagree on the {name}")
    rate = chains * steps / run.result["run"]["sampling_seconds"]
    whole_rate = chains * (steps + run.result["run"]["warmup"]) / run.seconds
    return [name, rate / 1e6, peer_rate / 1e6, rate / peer_rate, whole_rate / peer_rate]


def lines(program: Path, directory: Path) -> Iterator[str]:
    yield from table(
        1,
        ["Graph", "manychain", "THRML", "Ratio", "Ratio, whole process"],
        (measure_row(name, edges, program, directory) for name, edges in create_graphs().items()),
    )
