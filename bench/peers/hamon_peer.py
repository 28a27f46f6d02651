#!/usr/bin/env python3
"""hamon's non-reversible parallel tempering on a binary pairwise UAI model. Prints JSON.

hamon's autotune chooses the number of temperatures and their schedule. Independent ladders then run on every
core, in a loop or under vmap, whichever is faster. The time excludes tuning, compilation and warm-up.
Standard errors come from the spread of the ladders' means, and ESS is (sd / mcse)^2, as in manychain.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from hamon import Block, NRPTStateObserver, SpinNode, autotune, nrpt
from hamon.models import IsingEBM, IsingSamplingProgram, hinton_init
from uai_model import read_model

CORE_COUNT = len(os.sched_getaffinity(0))
ROUNDS_PER_CALL = 50  # even, so that swap parities alternate across calls


@dataclass(frozen=True)
class Problem:
    model: Any
    program: Any
    blocks: list[Any]
    sites: list[int]  # the variable at each index of the concatenated blocks


def load_problem(path: Path) -> Problem:
    """The graph must be a torus of even side in row-major order, so that a checkerboard colours it."""
    uai = read_model(path)
    nodes = [SpinNode() for _ in uai.cardinalities]
    side = round(len(nodes) ** 0.5)
    colours = [sum(divmod(site, side)) % 2 for site in range(len(nodes))]
    biases, edges, weights = np.zeros(len(nodes)), [], []
    for factor in uai.factors:
        logs = np.log(factor.table)
        if len(factor.scope) == 1:
            biases[factor.scope[0]] += (logs[1] - logs[0]) / 2
            continue
        first, second = factor.scope
        if colours[first] == colours[second] or not np.array_equal(logs, logs[::-1, ::-1]):
            raise ValueError(f"factor {factor.scope} is not an Ising coupling between checkerboard colours")
        edges.append((nodes[first], nodes[second]))
        weights.append((logs[0, 0] - logs[0, 1]) / 2)
    classes = [[site for site in range(len(nodes)) if colours[site] == colour] for colour in (0, 1)]
    blocks = [Block([nodes[site] for site in sites]) for sites in classes]
    model = IsingEBM(nodes, edges, jnp.array(biases), jnp.array(weights), jnp.array(1.0))
    return Problem(model, IsingSamplingProgram(model, blocks, []), blocks, classes[0] + classes[1])


def tune_ladder(problem: Problem) -> Any:
    return autotune(
        jax.random.key(0),
        ebm=problem.model,
        program=problem.program,
        init_factory=lambda count, *_: hinton_init(
            jax.random.key(1), problem.model, problem.blocks, (count,)
        ),
        compile_cache=False,
        device="cpu",
    )


def compile_rounds(
    problem: Problem, betas: np.ndarray, sweeps_per_round: int, ladders_per_core: int, is_vmapped: bool
) -> Callable[[], np.ndarray]:
    """Return a function that advances every ladder by ROUNDS_PER_CALL, and returns its indicator means."""

    def run_ladder(ladder: Any) -> Any:
        key, states = ladder
        next_key, key = jax.random.split(key)
        states, statistics = nrpt(
            key,
            problem.model,
            problem.program,
            states,
            [],
            ROUNDS_PER_CALL,
            sweeps_per_round,
            betas=device_betas,
            track_round_trips=False,
            observer=NRPTStateObserver(),
            device=None,
            _return_stacked=True,
        )
        return (next_key, states), jnp.concatenate(statistics["observations"], axis=-1)[:, 0].mean(axis=0)

    def run_core(ladders: Any) -> Any:
        return jax.vmap(run_ladder)(ladders) if is_vmapped else jax.lax.map(run_ladder, ladders)

    device_betas = jnp.asarray(np.asarray(betas))
    ladder_count = CORE_COUNT * ladders_per_core
    mesh, partition = jax.make_mesh((CORE_COUNT,), ("core",)), jax.P("core")
    ladders = jax.device_put(
        (
            jax.random.split(jax.random.key(2), ladder_count),
            hinton_init(jax.random.key(3), problem.model, problem.blocks, (ladder_count, len(betas))),
        ),
        jax.NamedSharding(mesh, partition),
    )
    sharded = jax.shard_map(run_core, mesh=mesh, in_specs=partition, out_specs=partition, check_vma=False)
    compiled = jax.jit(sharded).lower(ladders).compile()

    def advance_ladders() -> np.ndarray:
        nonlocal ladders
        ladders, means = compiled(ladders)
        return np.asarray(means, dtype=float)

    return advance_ladders


def run_for(advance_ladders: Callable[[], np.ndarray], min_seconds: float) -> tuple[np.ndarray, int, float]:
    """Return each ladder's indicator means, the round count and the elapsed seconds."""
    begin = time.perf_counter()
    totals, call_count = advance_ladders(), 1
    while time.perf_counter() - begin < min_seconds:
        totals, call_count = totals + advance_ladders(), call_count + 1
    return totals / call_count, call_count * ROUNDS_PER_CALL, time.perf_counter() - begin


def measure_round_rate(advance_ladders: Callable[[], np.ndarray]) -> float:
    _, round_count, seconds = run_for(advance_ladders, 0.5)
    return round_count / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "--seconds", type=float, required=True, help="of sampling, after half as many of warm-up"
    )
    parser.add_argument("--ladders", type=int, default=64, help="rounded up to a multiple of the core count")
    parser.add_argument("--sweeps-per-round", type=int, help="Gibbs sweeps between swaps (hamon's choice)")
    args = parser.parse_args()
    jax.config.update("jax_num_cpu_devices", CORE_COUNT)
    problem = load_problem(args.model)
    plan = tune_ladder(problem)
    sweeps_per_round = args.sweeps_per_round or plan.gibbs_steps_per_round
    ladders_per_core = -(-args.ladders // CORE_COUNT)
    candidates = {
        mode: compile_rounds(problem, plan.betas, sweeps_per_round, ladders_per_core, mode == "vmap")
        for mode in ("loop", "vmap")
    }
    rates = {mode: measure_round_rate(candidate) for mode, candidate in candidates.items()}
    fastest = candidates[max(rates, key=lambda mode: rates[mode])]
    run_for(fastest, args.seconds / 2)
    ladder_means, round_count, seconds = run_for(fastest, args.seconds)

    means = ladder_means.mean(axis=0)
    errors = ladder_means.std(axis=0, ddof=1) / np.sqrt(len(ladder_means))
    quantities = {
        f"x[{site}]=1": {"mean": mean, "mcse": mcse, "ess": mean * (1 - mean) / mcse**2 if mcse else None}
        for site, mean, mcse in zip(problem.sites, means, errors, strict=True)
    }
    settings = {
        "temperature_count": len(plan.betas),
        "sweeps_per_round": sweeps_per_round,
        "ladder_count": len(ladder_means),
        "round_count": round_count,
        "rounds_per_second": rates,
    }
    print(json.dumps({"seconds": seconds, "settings": settings, "quantities": quantities}))


if __name__ == "__main__":
    main()
