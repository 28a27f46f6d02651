#!/usr/bin/env python3
"""The fastest baseline a JAX user can write: all chains batched, float32, one jitted scan.

Runs on whatever device JAX finds. Compilation is excluded from the time, the faster of JAX's two
generators is reported, and the last line printed is JSON.

    jax_peer.py probit-gibbs DATA.csv --chains 4096 --steps 100
    jax_peer.py logit-hmc    DATA.csv --chains 4096 --steps 20 --leapfrog 10
    jax_peer.py potts-gibbs  8x8x4    --chains 4096 --steps 5000 --coupling 0.85

DATA.csv is numeric with a header, and its column y holds 0 or 1.
"""

import argparse
import csv
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, ndtr, ndtri

jax.config.update("jax_default_matmul_precision", "highest")  # no TF32: same arithmetic as ours

PRIOR_SD = 10.0
GENERATORS = ("threefry2x32", "unsafe_rbg")

State = Any  # an array, or a tuple of them
Step = Callable[[State, jax.Array], tuple[State, jax.Array]]
Problem = tuple[Step, State]


def signed_design(path: str) -> np.ndarray:
    """The design matrix with an intercept, each row multiplied by 2y - 1."""
    with Path(path).open() as file:
        response_index = next(csv.reader(file)).index("y")
        table = np.loadtxt(file, delimiter=",", ndmin=2)
    design = np.column_stack([np.ones(len(table)), np.delete(table, response_index, axis=1)])
    return np.asarray(design * (2 * table[:, [response_index]] - 1))


def probit_gibbs(args: argparse.Namespace) -> Problem:
    design = signed_design(args.input)
    rows, columns = design.shape
    covariance = np.linalg.inv(design.T @ design + np.eye(columns) / PRIOR_SD**2)
    x, project, root = (
        jnp.asarray(a, jnp.float32) for a in (design, design @ covariance, np.linalg.cholesky(covariance))
    )

    def step(beta: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
        latent_key, beta_key = jax.random.split(key)
        mean = beta @ x.T
        u = jax.random.uniform(latent_key, (args.chains, rows), minval=2.0**-24)
        z = mean - ndtri(u * ndtr(mean))
        beta = z @ project + jax.random.normal(beta_key, beta.shape) @ root.T
        return beta, beta

    return step, jnp.zeros((args.chains, columns), jnp.float32)


def regression_hmc(args: argparse.Namespace) -> Problem:
    design = signed_design(args.input)
    columns = design.shape[1]
    root = np.linalg.cholesky(np.linalg.inv(design.T @ design + np.eye(columns) / PRIOR_SD**2))
    x, prior = jnp.asarray(design @ root, jnp.float32), jnp.asarray(root / PRIOR_SD, jnp.float32)
    link = jax.nn.log_sigmoid if args.workload == "logit-hmc" else log_ndtr
    size = 0.3

    def log_density(q: jax.Array) -> jax.Array:
        return link(q @ x.T).sum(1) - 0.5 * jnp.square(q @ prior.T).sum(1)

    def gradient(q: jax.Array) -> jax.Array:
        eta = q @ x.T
        if args.workload == "logit-hmc":
            slope = jax.nn.sigmoid(-eta)
        else:
            slope = jnp.exp(-0.5 * eta * eta) * 0.3989422804 / jnp.maximum(ndtr(eta), 1e-37)
        return slope @ x - (q @ prior.T) @ prior

    def leapfrog(_: int, state: State) -> State:
        q, p, g = state
        p = p + 0.5 * size * g
        q = q + size * p
        g = gradient(q)
        return q, p + 0.5 * size * g, g

    def step(state: State, key: jax.Array) -> tuple[State, jax.Array]:
        q0, g0, logp0 = state
        momentum_key, accept_key = jax.random.split(key)
        p0 = jax.random.normal(momentum_key, q0.shape)
        q, p, g = jax.lax.fori_loop(0, args.leapfrog, leapfrog, (q0, p0, g0))
        logp = log_density(q)
        log_ratio = logp - logp0 - 0.5 * (p * p - p0 * p0).sum(1)
        take = jnp.log(jax.random.uniform(accept_key, logp.shape)) < log_ratio
        q, g = jnp.where(take[:, None], q, q0), jnp.where(take[:, None], g, g0)
        return (q, g, jnp.where(take, logp, logp0)), q

    # The gradient and density at zero have closed forms, which saves compiling them operation by operation.
    derivative = 0.5 if args.workload == "logit-hmc" else np.sqrt(2 / np.pi)
    start = (
        np.zeros((args.chains, columns)),
        np.tile(derivative * (design @ root).sum(0), (args.chains, 1)),
        np.full(args.chains, len(design) * np.log(0.5)),
    )
    return step, jax.device_put(tuple(array.astype(np.float32) for array in start))


def potts_gibbs(args: argparse.Namespace) -> Problem:
    height, width, values = map(int, args.input.split("x"))
    grid = np.arange(height * width).reshape(height, width)
    shifted = [np.roll(grid, shift, axis).ravel() for axis in (0, 1) for shift in (1, -1)]
    neighbours = jnp.asarray(np.stack(shifted, 1))
    chain = jnp.arange(args.chains)

    def step(state: State, key: jax.Array) -> tuple[State, jax.Array]:
        spins, total = state
        u = jax.random.uniform(key, (2, args.chains))
        site = (u[0] * grid.size).astype(jnp.int32)  # each chain draws its own site
        around = spins[chain[:, None], neighbours[site]]
        equal = (around[:, :, None] == jnp.arange(values, dtype=jnp.int8)).sum(1)
        cumulative = jnp.exp(args.coupling * equal).cumsum(1)
        new = (cumulative[:, :-1] <= u[1][:, None] * cumulative[:, -1:]).sum(1).astype(jnp.int8)
        total = total + (new - spins[chain, site])
        return (spins.at[chain, site].set(new), total), total

    spins = jnp.zeros((args.chains, grid.size), jnp.int8)
    return step, (spins, jnp.zeros(args.chains, jnp.float32))


WORKLOADS = {
    "probit-gibbs": probit_gibbs,
    "probit-hmc": regression_hmc,
    "logit-hmc": regression_hmc,
    "potts-gibbs": potts_gibbs,
}


def compile_scan(problem: Problem, step_count: int, generator: str) -> Callable[[], Any]:
    """Return a function that runs step_count steps, and returns the sum of what they observe."""
    step, start = problem

    def run(state: jax.Array, key: jax.Array) -> jax.Array:
        def body(carry: State, key: jax.Array) -> tuple[State, None]:
            state, observed = step(carry[0], key)
            return (state, carry[1] + observed), None

        zero = jnp.zeros_like(step(state, key)[1])
        return jax.lax.scan(body, (state, zero), jax.random.split(key, step_count))[0][1]

    key = jax.random.key(1, impl=generator)
    return partial(jax.jit(run).lower(start, key).compile(), start, key)


def measure_median_seconds(run: Callable[[], Any], repeat_count: int) -> float:
    """The first call is not timed."""
    if not np.isfinite(run()).all():
        raise FloatingPointError("the baseline produced a value that is not finite")
    times = []
    for _ in range(repeat_count):
        begin = time.perf_counter()
        run().block_until_ready()
        times.append(time.perf_counter() - begin)
    return statistics.median(times)


def parse_arguments(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("input")
    parser.add_argument("--chains", type=int, default=4096)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--leapfrog", type=int, default=10)
    parser.add_argument("--coupling", type=float, default=0.85)
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args(arguments)


def main() -> None:
    args = parse_arguments()
    problem = WORKLOADS[args.workload](args)
    seconds = {
        generator: measure_median_seconds(compile_scan(problem, args.steps, generator), args.repeats)
        for generator in GENERATORS
    }
    best = min(seconds.values())
    print(
        json.dumps(
            {
                "workload": args.workload,
                "device": jax.devices()[0].device_kind,
                "jax": jax.__version__,
                "seconds": seconds,
                "chain_steps_per_second": args.chains * args.steps / best,
            }
        )
    )


if __name__ == "__main__":
    main()
