"""The time to a given precision, beside BlackJAX, NumPyro, MCMCpack, bayesm and JAGS."""

import csv
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import CORES, PEERS, Timed, middle, simulate_table, table, timed, with_peak_memory


@dataclass(frozen=True)
class Posterior:
    name: str
    model: str
    shape: tuple[int, int]  # of the simulated data that stand in for a missing file
    response: tuple[str, str] | None  # its column, and the value that is a success
    mcse: float
    peers: dict[str, list[str]]  # the settings to try; the best counts


def jax_peers(warmup: int, draws: int, leaps: list[int]) -> dict[str, list[str]]:
    length = f"--warmup {warmup} --draws {draws}"
    return {
        "BlackJAX ChEES, whitened": [f"chees {length} --chains {chains}" for chains in (16, 32)],
        "BlackJAX adjusted MCLMC, whitened": [
            f"mclmc {length} --chains 16 --leaps {count}" for count in leaps
        ],
        "NumPyro NUTS, whitened": [
            f"nuts --warmup {2 * warmup} --draws {4 * draws} --chains {chains}" for chains in (1, 4)
        ],
    }


SMALL_PEERS = jax_peers(30, 600, [1, 2]) | {
    "NumPyro NUTS, dense metric": ["nuts --plain --warmup 500 --draws 3000 --chains 1"],
    "MCMCpack": ["mcmcpack 20000"],
    "bayesm": ["bayesm 20000"],
    "JAGS": ["jags 3000"],
}
POSTERIORS = (
    Posterior("pima", "probit", (532, 8), ("type", "Yes"), 0.005, SMALL_PEERS),
    Posterior("wells", "probit", (3020, 5), ("switched", "1"), 0.005, SMALL_PEERS),
    Posterior("spam", "probit", (4601, 58), ("type", "spam"), 0.01, jax_peers(80, 250, [3, 6])),
    Posterior("mite", "zip", (70, 35), None, 0.01, {"JAGS": ["jags-zip 6000"]}),
)


def find_data(name: str, directory: Path | None) -> Path | None:
    return next(directory.rglob(f"{name}.csv"), None) if directory else None


def prepare(posterior: Posterior, found: Path | None, program: Path, path: Path) -> None:
    """Writes numbers alone, with any response as y."""
    if found is None:
        simulate_table(program, posterior.model, posterior.shape, path)
        return
    records = list(csv.DictReader(found.read_text().splitlines()))
    for record in records:
        if posterior.response:
            record["y"] = int(record.pop(posterior.response[0]) == posterior.response[1])
        else:
            del record[next(iter(record))]  # the labels
    with path.open("w") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)


def estimate_peer_seconds(result: Any, mcse: float, quantities: list[Any]) -> float:
    """Return a peer's tuning and sampling time to mcse, or infinity if its means disagree with quantities."""
    tuning, sampling, ess = (float(result[key]) for key in ("tuning", "sampling", "ess"))
    is_right = ess > 0 and all(
        abs(mean - own["mean"]) < 6 * math.hypot(own["sd"] / math.sqrt(ess), own["mcse"])
        for mean, own in zip(result["means"], quantities, strict=False)
    )
    return tuning + sampling / ess / mcse**2 if is_right else math.inf


def peer_run(settings: str, data: Path, mcse: float, ours: list[Any]) -> tuple[float, float, float]:
    """Its seconds to the precision, its start-up seconds and its memory. A wrong answer takes for ever."""
    name, *rest = settings.split()
    script = (
        [sys.executable, PEERS / "jax_posterior.py"]
        if rest[0].startswith("--")
        else ["Rscript", PEERS / "posterior.R"]
    )
    run, memory = with_peak_memory(*script, name, data, *rest)
    seconds = estimate_peer_seconds(run.result, mcse, ours) / len(CORES)
    return seconds, run.seconds - run.result["tuning"] - run.result["sampling"], memory


def measure_rows(
    posterior: Posterior, program: Path, directory: Path, data_directory: Path | None
) -> Iterator[list[object]]:
    found = find_data(posterior.name, data_directory)
    data = directory / "data.csv"
    prepare(posterior, found, program, data)
    words = [program, "sample", posterior.model, data, "--mcse", posterior.mcse, "--device", "cpu"]
    words += ["--prior-sd", 10] if posterior.response else []
    memory_run, memory = with_peak_memory(*words, "--format", "json")
    quantities = memory_run.result["quantities"]
    runs: list[Timed] = []
    peers = {}
    for name, choices in posterior.peers.items():
        peers[name] = min(peer_run(settings, data, posterior.mcse, quantities) for settings in choices)
        runs += [timed(*words, "--seed", len(runs) + seed + 1, "--format", "json") for seed in range(3)]
    ours = middle(runs)
    title = "{}, {:,} x {}, to {}".format(
        posterior.name if found else "simulated", *posterior.shape, posterior.mcse
    )
    yield [
        title,
        "**manychain**",
        ours.seconds,
        "",
        ours.seconds - ours.result["run"]["total_seconds"],
        memory,
    ]
    for name, (seconds, start_up, memory) in peers.items():
        speed: list[object] = [seconds, seconds / ours.seconds] if seconds < math.inf else ["wrong", ""]
        yield ["", name, *speed, start_up, memory]


def lines(program: Path, directory: Path, data_directory: Path | None) -> Iterator[str]:
    rows = (
        row for posterior in POSTERIORS for row in measure_rows(posterior, program, directory, data_directory)
    )
    yield from table(2, ["Posterior", "Sampler", "Seconds", "Ratio", "Start-up seconds", "Peak MB"], rows)
