#!/usr/bin/env python3
"""THRML's block Gibbs on an Ising model, with all chains batched, and with compilation excluded.

Usage: thrml_peer.py MODEL.json CHAINS SWEEPS, where the file has biases, edges, weights and colours.
It keeps only each chain's last state, and prints JSON.
"""

import json
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax_peer import GENERATORS, measure_median_seconds
from thrml import Block, SamplingSchedule, SpinNode, sample_states
from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init


@cache
def load_program(path: str) -> tuple[Any, Any, list[Any]]:
    """Return the model, its sampling program and its colour classes."""
    given = json.loads(Path(path).read_text())
    nodes = [SpinNode() for _ in given["biases"]]
    edges = [(nodes[first], nodes[second]) for first, second in given["edges"]]
    model = IsingEBM(nodes, edges, jnp.array(given["biases"]), jnp.array(given["weights"]), jnp.array(1.0))
    blocks = [
        Block([node for node, own in zip(nodes, given["colours"], strict=True) if own == colour])
        for colour in set(given["colours"])
    ]
    return model, IsingSamplingProgram(model, blocks, clamped_blocks=[]), blocks


def compile_sweeps(path: str, chain_count: int, sweep_count: int, generator: str) -> Callable[[], Any]:
    """Return a function that runs sweep_count sweeps, and returns each chain's final sum of spins."""
    model, program, blocks = load_program(path)
    starts = jax.jit(lambda key: hinton_init(key, model, blocks, (chain_count,)))(jax.random.key(0))

    def run_chain(key: Any, start: Any) -> Any:
        schedule = SamplingSchedule(sweep_count, 1, 1)
        return sample_states(key, program, schedule, start, [], [Block(model.nodes)])[0].sum()

    keys = jax.random.split(jax.random.key(1, impl=generator), chain_count)
    return partial(jax.jit(jax.vmap(run_chain)).lower(keys, starts).compile(), keys, starts)


def main() -> None:
    chain_count, sweep_count = map(int, sys.argv[2:])
    runs = [compile_sweeps(sys.argv[1], chain_count, sweep_count, generator) for generator in GENERATORS]
    seconds = min(measure_median_seconds(run, 3) for run in runs)
    print(json.dumps({"seconds": seconds, "mean_sum": float(runs[-1]().mean())}))


if __name__ == "__main__":
    main()
