#!/usr/bin/env python3
"""Time manychain, CmdStan, nutpie and NumPyro to 10,000 effective draws on the example models.

Usage: bench/versus_nuts.py DIRECTORY, where DIRECTORY/MODEL/data.json holds posteriordb's data.
Needs CmdStan, and the Python packages cmdstanpy, numpyro and nutpie[pymc].
"""

import argparse
import json
import logging
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cmdstanpy
import jax
import numpy as np
import numpyro
import numpyro_models
import nutpie
import pymc
import pymc_models
from timing import capture_output, middle, time_median_run

MODELS = ("eight_schools", "kidiq", "garch11", "gauss_mix", "hmm")
WARM_UP = 400
DRAWS = 5000
EFFECTIVE_DRAWS = 10_000
HERE = Path(__file__).resolve().parent

# One chain's seconds, compilation excluded, and its draws of each parameter.
Run = tuple[float, dict[str, Any]]


def seconds_needed(run: Run) -> float:
    """The peer is told how long to run, and is credited with a perfect chain on every core."""
    seconds, draws = run
    # The estimate can be negative for a strongly antithetic parameter, which is then not the slowest.
    sizes = [numpyro.diagnostics.effective_sample_size(np.asarray(x)[None]) for x in draws.values()]
    slowest = min(float(size) for each in sizes for size in np.ravel(each) if size > 0)
    needed = DRAWS * EFFECTIVE_DRAWS / len(os.sched_getaffinity(0)) / slowest
    return seconds * (WARM_UP + needed) / (WARM_UP + DRAWS)


def arrays_in(path: Path) -> dict[str, Any]:
    return {
        name: np.array(x, float) if isinstance(x, list) else x
        for name, x in json.loads(path.read_text()).items()
    }


def cmdstan_runs(name: str, data: Path) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as directory:
        model = cmdstanpy.CmdStanModel(
            stan_file=shutil.copy(HERE / "stan" / f"{name}.stan", directory), stanc_options={"O1": True}
        )
        for metric in ("diag_e", "dense_e"):
            fit = model.sample(
                str(data),
                chains=1,
                iter_warmup=WARM_UP,
                iter_sampling=DRAWS,
                metric=metric,
                seed=1,
                show_progress=False,
                output_dir=Path(directory) / metric,
            )
            (seconds,) = re.findall(
                r"([\d.]+) seconds \(Total\)", max(Path(directory).glob(f"{metric}/*.csv")).read_text()
            )
            yield float(seconds), fit.stan_variables()


def has_finished(sampler: Any) -> bool:
    try:
        return bool(sampler.is_finished)
    except TimeoutError:
        return False


def nutpie_runs(name: str, data: Path) -> Iterator[Run]:
    with pymc.Model() as model:
        getattr(pymc_models, name)(arrays_in(data))
    compiled = nutpie.compile_pymc_model(model)
    for adaptation in ("diag", "low_rank", "diag", "low_rank"):
        begin = time.perf_counter()
        sampler = nutpie.sample(
            compiled,
            draws=DRAWS,
            tune=WARM_UP,
            chains=1,
            seed=1,
            progress_bar=False,
            adaptation=adaptation,
            blocking=False,
        )
        while not has_finished(sampler):
            time.sleep(0.0005)
        seconds = time.perf_counter() - begin
        yield seconds, {key: values[0] for key, values in sampler.wait().posterior.data_vars.items()}


def numpyro_runs(name: str, data: Path) -> Iterator[Run]:
    numpyro.enable_x64()
    arrays = arrays_in(data)
    for dense in (False, True):

        def draws_from(key: Any, dense: bool = dense) -> Any:
            kernel = numpyro.infer.NUTS(lambda: getattr(numpyro_models, name)(arrays), dense_mass=dense)
            chain = numpyro.infer.MCMC(kernel, num_warmup=WARM_UP, num_samples=DRAWS, progress_bar=False)
            chain.run(key)
            return chain.get_samples()

        compiled = jax.jit(draws_from).lower(jax.random.key(1)).compile()
        begin = time.perf_counter()
        draws = jax.block_until_ready(compiled(jax.random.key(1)))
        yield time.perf_counter() - begin, draws


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--program", default="build/bin/manychain")
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # of CmdStan's rejected proposals

    print("| Model | manychain | CmdStan | nutpie | NumPyro | Ratio |\n|---|--:|--:|--:|--:|--:|")
    for name in MODELS:
        data = args.directory / name / "data.json"
        words = [
            args.program,
            "sample",
            str(HERE.parent / "examples/models" / f"{name}.hpp"),
            str(data),
            "--device",
            "cpu",
        ]
        capture_output(*words)
        peers, own = [], []
        for runs in (cmdstan_runs, nutpie_runs, numpyro_runs):
            peers.append(min(map(seconds_needed, runs(name, data))))
            own.append(time_median_run(11, *words))
        ours = middle(own).seconds
        cells = " | ".join(f"{seconds:.3g}" for seconds in (ours, *peers))
        print(f"| {name} | {cells} | {min(peers) / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
