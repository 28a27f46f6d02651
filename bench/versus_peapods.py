"""Swendsen-Wang on the critical Ising model, beside peapods."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import PEERS, table, with_peak_memory

KERNEL_SPEC = "swendsen-wang"
CRITICAL_COUPLING = math.log(1 + math.sqrt(2))
CHAIN_COUNT = 256
WARMUP_SWEEP_COUNT = 100
SWEEP_COUNTS = {64: 400, 200: 50}  # by the side of the torus
MAX_Z_SCORE = 5


def measure_row(side: int, sweep_count: int, program: Path) -> list[object]:
    model = ["potts", f"{side}x{side}", "--values", 2, "--coupling", CRITICAL_COUPLING]
    lengths = ["--chains", CHAIN_COUNT, "--warmup", WARMUP_SWEEP_COUNT, "--steps", sweep_count]
    options = ["--kernel", KERNEL_SPEC, "--device", "cpu", "--seed", 1, "--format", "json"]
    run, megabytes = with_peak_memory(program, "sample", *model, *lengths, *options, may_be_untrusted=True)
    peer, peer_megabytes = with_peak_memory(
        sys.executable, PEERS / "peapods_peer.py", side, CRITICAL_COUPLING
    )

    actual = next(row for row in run.result["quantities"] if row["name"] == "equal-neighbours")
    z_score = abs(actual["mean"] - peer.result["mean"]) / math.hypot(actual["mcse"], peer.result["mcse"])
    if not z_score <= MAX_Z_SCORE:
        sys.exit(
            f"peapods and manychain disagree on {side} x {side}: the energy differs by {z_score:.1f} mcse"
        )
    summary = run.result["run"]
    rate = summary["chains"] * summary["steps"] / summary["sampling_seconds"]
    peer_rate = peer.result["sweeps_per_second"]
    return [
        f"{side} x {side}",
        *(rate, run.seconds, megabytes),
        *(peer_rate, peer.result["sweeps_per_second_with_metropolis"], peer.seconds, peer_megabytes),
        rate / peer_rate,
        z_score,
    ]


def generate_lines(program: Path) -> Iterator[str]:
    process_columns = ["Seconds, whole process", "MB"]
    peer_columns = ["peapods, clusters only", "peapods, with its Metropolis sweep"]
    yield from table(
        1,
        ["Torus", "manychain", *process_columns, *peer_columns, *process_columns, "Ratio", "z"],
        (measure_row(side, sweep_count, program) for side, sweep_count in SWEEP_COUNTS.items()),
    )
