"""The program's commands as functions."""

from __future__ import annotations

import io
import json
from typing import TYPE_CHECKING, Unpack

from manychain import _core
from manychain.options import (
    CompareOptions,
    ContinuousOptions,
    DeviceOptions,
    ExactOptions,
    FilePath,
    OptimizeOptions,
    SampleOptions,
    SimulateOptions,
)
from manychain.request import make_request
from manychain.results import Claims, Comparison, Evaluation, Exact, Fit, Mode, Simulation
from manychain.running import run, wait

if TYPE_CHECKING:
    import pandas as pd


def sample(
    model: FilePath,
    data: object = None,
    *,
    keep_draws: bool = False,
    progress: bool | None = None,
    **options: Unpack[SampleOptions],
) -> Fit:
    """Summarise a posterior, running until each mean's standard error is `mcse` posterior sds.

    `model` is probit, logit, uai, potts, network, zip, gaussian, or the path of a .hpp file.
    `data` is a path, an open file, a frame, a dict of columns, an array, or a pair (predictors, response);
    for potts it is a size such as "8x8", and for a .hpp model a JSON file or a dict of arrays.
    `init` gives starting values by name: a dict or a series, a list of dicts or a frame, or a JSON file.
    `keep_draws` keeps the draws in memory, and `draws` writes them to a .csv or .npz file.
    `progress` shows a bar, by default on a terminal and in a notebook.

    Bad input raises InputError. A result that is not to be trusted gives an UntrustedResultWarning.
    """
    request = make_request("sample", model=model, data=data, **options)
    request.keeps_draws = bool(keep_draws)
    return run(Fit, request, progress)


def compare(
    model: FilePath, data: object = None, *, progress: bool | None = None, **options: Unpack[CompareOptions]
) -> Comparison:
    """Compare the variances that `kernels` and the strides in `thin` give. The first kernel is the baseline.

    The other arguments are those of `sample`.
    """
    return run(Comparison, make_request("compare", model=model, data=data, **options), progress)


def exact(model: str, data: object, **options: Unpack[ExactOptions]) -> Exact:
    """Give the marginals, mode and log partition function of a network, uai or potts model."""
    return run(Exact, make_request("exact", model=model, data=data, **options), progress=False)


def optimize(model: str, data: object, **options: Unpack[OptimizeOptions]) -> Mode:
    """Find the posterior mode of a probit, logit or missing-covariates model."""
    return run(Mode, make_request("optimize", model=model, data=data, **options), progress=False)


def evaluate(
    model: FilePath, data: object = None, *, at: object, **options: Unpack[ContinuousOptions]
) -> Evaluation:
    """Give the log density and its gradient `at` one point, the rows of an array, or those of a JSON file.

    A regression takes its coefficients, and gives the normalised log prior plus the log likelihood.
    A .hpp model takes unconstrained values, and includes the Jacobian.
    """
    return run(Evaluation, make_request("evaluate", model=model, data=data, at=at, **options), progress=False)


def simulate(model: str, **options: Unpack[SimulateOptions]) -> Simulation:
    """Draw synthetic data for a model, together with the values that they were drawn from."""
    import pandas as pd

    data, inspections, truth, seed = make_request("simulate", model=model, **options).simulate()
    return Simulation(
        data=data if model == "uai" else pd.read_csv(io.StringIO(data)),
        inspections=pd.read_csv(io.StringIO(inspections)) if inspections else None,
        truth=pd.Series(truth, dtype=float),
        seed=seed,
    )


def claims(*, progress: bool | None = None, **options: Unpack[DeviceOptions]) -> Claims:
    """Measure the theorems behind the tables. The result has converged if all of them hold."""
    return run(Claims, make_request("claims", **options), progress)


def demo(**options: Unpack[DeviceOptions]) -> dict[str, Comparison]:
    """Make a Peskun table and a thinning table, each under its heading."""
    return {
        heading: run(Comparison, request, None)
        for heading, request in make_request("demo", **options).make_demo_requests()
    }


def devices() -> pd.DataFrame:
    """List the GPUs and instruction sets, best first."""
    import pandas as pd

    task = _core.Task(make_request("devices"))
    wait(task, progress=False)
    task.rethrow_exception()
    return pd.DataFrame(json.loads(task.render(_core.Format.json))["devices"])
