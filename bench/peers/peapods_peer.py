#!/usr/bin/env python3
"""peapods's Swendsen-Wang on an Ising torus, at its fastest setting. Prints JSON.

peapods makes a Metropolis sweep before every cluster update, and has no option to omit it. So the same
number of Metropolis sweeps is timed alone and subtracted. Timed sweeps measure no energy or magnetisation.
"""

import argparse
import json
import os
import time
from typing import Any

import numpy as np
from peapods import Ising

TIMED_UPDATE_COUNT = 10_000_000
REPEAT_COUNT = 3
WARMUP_SWEEP_COUNT = 100


def create_model(side: int, coupling: float, task_count: int, systems_per_task: int) -> Any:
    """peapods runs disorder realisations as parallel tasks. Here all are the same ferromagnet."""
    return Ising((side, side), temperatures=np.full(systems_per_task, 2 / coupling), n_disorder=task_count)


def run_sweeps(model: Any, sweep_count: int, *, has_clusters: bool, is_measured: bool = False) -> float:
    """Return the elapsed seconds."""
    begin = time.perf_counter()
    with np.errstate(invalid="ignore"):  # Averages over no measurements are NaN.
        model.sample(
            sweep_count,
            cluster_update_interval=1 if has_clusters else None,
            cluster_mode="sw",
            warmup_ratio=0.0 if is_measured else 1.0,
            sequential=model.n_disorder > 1,
        )
    return time.perf_counter() - begin


def measure_rates(model: Any) -> dict[str, float]:
    system_count = model.n_disorder * model.n_temps
    sweep_count = max(1, TIMED_UPDATE_COUNT // (system_count * model.n_spins))
    run_sweeps(model, WARMUP_SWEEP_COUNT, has_clusters=True)
    seconds, metropolis_seconds = (
        min(run_sweeps(model, sweep_count, has_clusters=has_clusters) for _ in range(REPEAT_COUNT))
        for has_clusters in (True, False)
    )
    return {
        "sweeps_per_second": system_count * sweep_count / (seconds - metropolis_seconds),
        "sweeps_per_second_with_metropolis": system_count * sweep_count / seconds,
        "task_count": model.n_disorder,
        "systems_per_task": model.n_temps,
    }


def estimate_equal_neighbours(model: Any) -> dict[str, float]:
    """Each temperature slot is an independent chain, and its energy is the sum of s_i s_j per site."""
    run_sweeps(model, WARMUP_SWEEP_COUNT, has_clusters=True)
    run_sweeps(model, WARMUP_SWEEP_COUNT, has_clusters=True, is_measured=True)
    means = model.n_spins * (1 + model.energies_avg / 2)
    return {"mean": float(means.mean()), "mcse": float(means.std(ddof=1) / np.sqrt(means.size))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", type=int)
    parser.add_argument("coupling", type=float, help="the log weight of each pair of equal neighbours")
    args = parser.parse_args()
    core_count = len(os.sched_getaffinity(0))
    settings = [(core_count, 1), (core_count, 4), (1, 4 * core_count)]
    rates = max(
        (measure_rates(create_model(args.side, args.coupling, *setting)) for setting in settings),
        key=lambda rates: rates["sweeps_per_second_with_metropolis"],
    )
    estimate = estimate_equal_neighbours(create_model(args.side, args.coupling, core_count, 12))
    print(json.dumps(rates | estimate))


if __name__ == "__main__":
    main()
