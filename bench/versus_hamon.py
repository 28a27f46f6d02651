"""Parallel tempering on a spin glass in a random field, beside hamon."""

import math
import statistics
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from timing import PEERS, capture_output, table, with_peak_memory

KERNEL_SPEC = "parallel-tempering"
MODEL_OPTIONS = ["--shape", "torus", "--spin-glass", 1.5, "--random-field", 0.2, "--seed", 1]
# The side of the torus, manychain's --mcse, and hamon's ladder count and sampling seconds.
CASES = [(8, 0.01, 64, 6), (26, 0.03, 32, 30)]
MAX_Z_SCORE = 6


def compute_ess_rates(quantities: Iterable[dict[str, Any]], seconds: float) -> list[float]:
    """A constant indicator has no ESS, and is omitted."""
    return [quantity["ess"] / seconds for quantity in quantities if quantity["ess"]]


def compute_z_score(first: dict[str, Any], second: dict[str, Any]) -> float:
    """The floor on the standard error covers an indicator that is almost constant."""
    return float(abs(first["mean"] - second["mean"]) / math.hypot(first["mcse"], second["mcse"], 1e-4))


def measure_row(
    side: int, mcse: float, ladder_count: int, peer_seconds: float, program: Path, directory: Path
) -> list[object]:
    path = directory / "spin-glass.uai"
    path.write_text(capture_output(program, "simulate", "uai", "--vertices", side * side, *MODEL_OPTIONS))
    options = ["--kernel", KERNEL_SPEC, "--mcse", mcse, "--device", "cpu", "--seed", 1, "--format", "json"]
    run, megabytes = with_peak_memory(program, "sample", "uai", path, *options, may_be_untrusted=True)
    peer, peer_megabytes = with_peak_memory(
        sys.executable, PEERS / "hamon_peer.py", path, "--seconds", peer_seconds, "--ladders", ladder_count
    )
    print(f"hamon on {side} x {side}: {peer.result['settings']}", file=sys.stderr)

    expected = peer.result["quantities"]
    actual = {row["name"]: row for row in run.result["quantities"] if row["name"] in expected}
    z_score = max(compute_z_score(actual[name], expected[name]) for name in expected)
    if z_score > MAX_Z_SCORE:
        sys.exit(f"hamon and manychain disagree on {side} x {side}: a marginal differs by {z_score:.1f} mcse")
    rates = compute_ess_rates(actual.values(), run.seconds)
    peer_rates = compute_ess_rates(expected.values(), peer.result["seconds"])
    return [
        f"{side} x {side}" + ("" if run.result["converged"] else " (manychain exits 3)"),
        *(min(rates), run.seconds, megabytes),
        *(min(peer_rates), peer.result["seconds"], peer.seconds, peer_megabytes),
        min(rates) / min(peer_rates),
        statistics.median(rates) / statistics.median(peer_rates),
        z_score,
    ]


def generate_lines(program: Path, directory: Path) -> Iterator[str]:
    own_columns = ["manychain, slowest site", "Seconds, whole process", "MB"]
    peer_columns = ["hamon, slowest site", "Seconds, sampling only", "Seconds, whole process", "MB"]
    yield from table(
        1,
        ["Torus", *own_columns, *peer_columns, "Ratio", "Ratio, median site", "Largest z"],
        (measure_row(*case, program, directory) for case in CASES),
    )
