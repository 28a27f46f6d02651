#!/usr/bin/env python3
"""Sample one binary regression with BlackJAX or NumPyro, in float32, and print JSON for bench/posteriors.py.

The posterior is whitened by hand at its mode, which is free of charge, and chains start from the normal
approximation there. With --plain, the model is taken as the user would write it.
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import optax
from blackjax.adaptation.base import get_filter_adapt_info_fn
from jax.scipy.special import log_ndtr
from jax_peer import PRIOR_SD, signed_design

Density = Callable[[jax.Array], jax.Array]
# Tuning, from a key and the starts; and sampling, from a key and the tuning, as [draw, chain, coordinate].
Sampler = tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]
NEWTON_STEPS = 30


def laplace(design: np.ndarray, link: Density) -> tuple[np.ndarray, np.ndarray]:
    slope = jax.jit(jax.vmap(jax.grad(link)))
    bend = jax.jit(jax.vmap(jax.grad(jax.grad(link))))
    prior = np.eye(design.shape[1]) / PRIOR_SD**2
    mode = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        predictors = design @ mode
        covariance = np.linalg.inv(prior + design.T * np.clip(-np.asarray(bend(predictors)), 0, 1) @ design)
        mode += 0.7 * covariance @ (design.T @ np.asarray(slope(predictors)) - prior @ mode)
    return mode, np.linalg.cholesky(covariance)


def scan_chains(step: Callable[[Any, Any], Any], states: Any, key: Any, steps: int, chains: int) -> Any:
    def body(states: Any, key: Any) -> tuple[Any, Any]:
        states = step(jax.random.split(key, chains), states)
        return states, states.position

    return jax.lax.scan(body, states, jax.random.split(key, steps))


def chees(density: Density, args: argparse.Namespace) -> Sampler:
    adaptation = blackjax.chees_adaptation(
        density, args.chains, adaptation_info_fn=get_filter_adapt_info_fn()
    )
    functions = {}

    def tune(key: Any, starts: Any) -> Any:
        (states, parameters), _ = adaptation.run(
            key, starts, 0.3, optax.adam(0.1, b1=0), args.warmup, max_sampling_steps=args.draws
        )
        functions.update(
            {name: parameters.pop(name) for name in ("next_random_arg_fn", "integration_steps_fn")}
        )
        return states._replace(random_generator_arg=states.random_generator_arg[0]), parameters

    def sample(key: Any, tuned: Any) -> Any:
        states, parameters = tuned
        axes = type(states)(0, 0, 0, None)  # one trajectory length for all, so that no chain waits
        step = jax.vmap(
            lambda key, state: blackjax.dhmc(density, **parameters, **functions).step(key, state)[0],
            (0, axes),
            axes,
        )
        return scan_chains(step, states, key, args.draws, args.chains)[1]

    return tune, sample


def adjusted_mclmc(density: Density, args: argparse.Namespace) -> Sampler:
    kernel = blackjax.mcmc.adjusted_mclmc.build_kernel()
    leaps = args.leaps

    def stepper(size: Any) -> Any:
        return jax.vmap(
            lambda key, state: kernel(key, state, density, size, integration_steps_params=(leaps,))
        )

    # As in LAPS, the ensemble's acceptance sets the step size.
    def tune(key: Any, starts: Any) -> Any:
        longest = 1.8 * np.sqrt(starts.shape[1]) / leaps

        def body(carry: Any, key: Any) -> tuple[Any, None]:
            states, info = stepper(carry[1])(jax.random.split(key, args.chains), carry[0])
            return (states, jnp.minimum(longest, carry[1] * jnp.exp(info.acceptance_rate.mean() - 0.8))), None

        states = jax.vmap(lambda start: blackjax.mcmc.adjusted_mclmc.init(start, density))(starts)
        return jax.lax.scan(body, (states, jnp.float32(longest / 2)), jax.random.split(key, args.warmup))[0]

    def sample(key: Any, tuned: Any) -> Any:
        return scan_chains(
            lambda *given: stepper(tuned[1])(*given)[0], tuned[0], key, args.draws, args.chains
        )[1]

    return tune, sample


def nuts(density: Density, args: argparse.Namespace) -> Sampler:
    start, move = numpyro.infer.hmc.hmc(lambda position: -density(position))

    def run(states: Any, steps: int) -> Any:
        def body(states: Any, _: None) -> tuple[Any, Any]:
            states = jax.vmap(move)(states)
            return states, states.z

        return jax.lax.scan(body, states, length=steps)

    def tune(key: Any, starts: Any) -> Any:
        begin = jax.vmap(
            lambda key, position: start(
                position,
                args.warmup,
                adapt_mass_matrix=args.plain,
                dense_mass=args.plain,
                target_accept_prob=args.acceptance,
                rng_key=key,
            )
        )
        return run(begin(jax.random.split(key, args.chains), starts), args.warmup)[0]

    return tune, lambda _, states: run(states, args.draws)[1]


SAMPLERS = {"chees": chees, "mclmc": adjusted_mclmc, "nuts": nuts}


def time_call(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    begin = time.perf_counter()
    result = jax.block_until_ready(function(*arguments))
    return result, time.perf_counter() - begin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler", choices=SAMPLERS)
    parser.add_argument("data")
    parser.add_argument("--plain", action="store_true")
    parser.add_argument(
        "--wait", action="store_true", help="after compiling, print a line and wait for one on standard input"
    )
    parser.add_argument(
        "--acceptance", type=float, default=0.8, help="the goal of NUTS's step size adaptation"
    )
    for name, usual in {"chains": 32, "warmup": 30, "draws": 300, "leaps": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    args = parser.parse_args()

    design = signed_design(args.data)
    columns = design.shape[1]
    centre, scale = (np.zeros(columns), np.eye(columns)) if args.plain else laplace(design, log_ndtr)
    offsets, slopes = (jnp.asarray(array, jnp.float32) for array in (design @ centre, (design @ scale).T))

    def density(position: jax.Array) -> jax.Array:
        return (
            log_ndtr(offsets + position @ slopes).sum()
            - jnp.square((centre + scale @ position) / PRIOR_SD).sum() / 2
        )

    keys = jax.random.split(jax.random.key(1), 3)
    tune, sample = SAMPLERS[args.sampler](density, args)
    starts = jax.random.normal(keys[0], (args.chains, columns)) * (1e-3 if args.plain else 1)
    begin = time.perf_counter()
    jitted_tune = jax.jit(tune)
    tune = jitted_tune.lower(keys[1], starts).compile()
    sample = jax.jit(sample).lower(keys[2], jitted_tune.eval_shape(keys[1], starts)).compile()
    compilation = time.perf_counter() - begin
    if args.wait:
        print(json.dumps({"platform": jax.default_backend()}), flush=True)
        input()
        # The first execution on a GPU also loads kernels and libraries.
        jax.block_until_ready(sample(keys[2], tune(keys[1], starts)))
    tuned, tuning = time_call(tune, keys[1], starts)
    positions, sampling = time_call(sample, keys[2], tuned)
    draws = centre + np.asarray(positions, float).swapaxes(0, 1) @ scale.T
    # A square needs a quarter of the effective draws that a mean does, as it does in manychain.
    sizes = [numpyro.diagnostics.effective_sample_size(x) for x in (draws, (draws - draws.mean((0, 1))) ** 2)]
    slowest = np.minimum(np.where(sizes[0] > 0, sizes[0], np.inf), 4 * sizes[1]).min()
    seconds = {"compilation": compilation, "tuning": tuning, "sampling": sampling}
    print(json.dumps(seconds | {"ess": float(slowest), "means": list(draws.mean((0, 1)))}), flush=True)


if __name__ == "__main__":
    main()
