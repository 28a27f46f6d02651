#!/usr/bin/env python3
"""Compile many JAX or THRML workloads in a thread pool, and then time them on request, in one process.

Usage: jax_server.py jax|thrml JOBS.json COMPILE_TIMEOUT
JOBS.json maps a name to the arguments of jax_peer.py or thrml_peer.py. The server prints a JSON line once
it has stopped using the device. It then answers each name on standard input with a JSON line: the chain
steps or sweeps per second in each matrix precision, under the faster generator, and any errors.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import jax
import jax_peer

REPEAT_COUNT = 2
Run = Callable[[], Any]


@dataclass(frozen=True)
class Variant:
    precision: str
    chain_step_count: int
    compile: Callable[[], Run]


def create_jax_variants(arguments: list[str]) -> Iterator[Variant]:
    args = jax_peer.parse_arguments(arguments)
    problem = jax_peer.WORKLOADS[args.workload](args)
    has_matrix_products = args.workload != "potts-gibbs"
    for generator in jax_peer.GENERATORS:
        for precision in ("tensorfloat32", "float32") if has_matrix_products else ("float32",):
            compile_scan = partial(jax_peer.compile_scan, problem, args.steps, generator)
            yield Variant(precision, args.chains * args.steps, compile_scan)


def create_thrml_variants(arguments: list[str]) -> Iterator[Variant]:
    import thrml_peer  # THRML is optional

    path, chain_count, sweep_count = arguments[0], int(arguments[1]), int(arguments[2])
    thrml_peer.load_program(path)  # fills the cache before the threads read it
    for generator in jax_peer.GENERATORS:
        compile_sweeps = partial(thrml_peer.compile_sweeps, path, chain_count, sweep_count, generator)
        yield Variant("float32", chain_count * sweep_count, compile_sweeps)


def compile_variant(variant: Variant) -> Run:
    with jax.default_matmul_precision(variant.precision):  # thread-local
        return variant.compile()


def measure_rates(compilations: list[tuple[Variant, Future[Run]]]) -> dict[str, Any]:
    rates: dict[str, float] = {}
    errors = []
    for variant, compilation in compilations:
        if compilation.cancelled():
            errors.append("not compiled within the timeout")
            continue
        try:
            with jax.default_matmul_precision(variant.precision):
                seconds = jax_peer.measure_median_seconds(compilation.result(), REPEAT_COUNT)
        except Exception as error:  # the other variants may still run
            traceback.print_exc()
            errors.append(f"{type(error).__name__}: {error}")
            continue
        rates[variant.precision] = max(rates.get(variant.precision, 0), variant.chain_step_count / seconds)
    return {"rates": rates, "errors": errors}


def main() -> None:
    peer, jobs_path, compile_timeout = sys.argv[1:]
    create_variants = {"jax": create_jax_variants, "thrml": create_thrml_variants}[peer]
    arguments_by_name = json.loads(Path(jobs_path).read_text())
    variants = {name: list(create_variants(arguments)) for name, arguments in arguments_by_name.items()}
    jobs: dict[str, list[tuple[Variant, Future[Run]]]] = {name: [] for name in variants}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # Every job's first variant precedes any job's second, so that a timeout leaves each job a rate.
        for same_index_variants in zip_longest(*variants.values()):
            for name, variant in zip(variants, same_index_variants, strict=True):
                if variant:
                    jobs[name].append((variant, pool.submit(compile_variant, variant)))
        wait([future for job in jobs.values() for _, future in job], float(compile_timeout))
        pool.shutdown(cancel_futures=True)
    print(json.dumps({"platform": jax.default_backend()}), flush=True)
    for line in sys.stdin:
        print(json.dumps(measure_rates(jobs[line.strip()])), flush=True)


if __name__ == "__main__":
    main()
