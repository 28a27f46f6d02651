"""The keywords of each command. `manychain COMMAND --help` says what they mean and which models take them."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal, TypedDict

FilePath = str | PathLike[str]
Names = str | Sequence[str]


class GraphOptions(TypedDict, total=False):
    values: int
    coupling: float
    field: float
    detection: float


class DiscreteOptions(GraphOptions, total=False):
    evidence: object
    inspections: object
    similar_names: Literal["merge", "separate"]
    table_order: Literal["standard", "pgmpy", "pyagrum"]
    table_scale: Literal["linear", "log"]


class ExactOptions(DiscreteOptions, total=False):
    memory_limit: float
    threads: int


class TableOptions(TypedDict, total=False):
    response: str
    success: str | float | bool
    predictors: Names
    categorical: Names
    numeric: Names
    decimal_mark: Literal["point", "comma"]
    drop_missing: bool
    no_intercept: bool
    drop_first_level: bool
    prior_sd: float
    prior_covariance: object


class DeviceOptions(TypedDict, total=False):
    seed: int
    device: Literal["auto", "cpu", "gpu"]
    simd: str
    threads: int
    precision: Literal["mixed", "double"]


class ContinuousOptions(TableOptions, total=False):
    dimension: int
    correlation: float
    automatic_gradient: bool


class RunOptions(DiscreteOptions, ContinuousOptions, DeviceOptions, total=False):
    first_row: Literal["header", "counts"]
    labels: Names
    totals: Literal["drop", "keep"]
    init: object
    quantities: Names
    chains: int
    warmup: int
    steps: int
    time_limit: float
    checkpoint: FilePath
    checkpoint_every: float
    device_memory: float
    report: FilePath


class SampleOptions(RunOptions, total=False):
    kernel: FilePath
    mcse: float
    thin: int
    draws: FilePath
    draws_chains: int
    weighted_draws: bool


class CompareOptions(RunOptions, total=False):
    kernels: Sequence[FilePath]
    thin: int | Sequence[int]
    record_cost: float
    ratio_precision: float
    exact: bool


class OptimizeOptions(TableOptions, total=False):
    noise_sd: float
    time_limit: float
    threads: int


class SimulateOptions(GraphOptions, total=False):
    seed: int
    rows: int
    columns: int
    coefficients: Sequence[float]
    noise_sd: float
    missing: float
    vertices: int
    shape: Literal["tree", "path", "star", "grid", "torus"]
    spin_glass: float
    random_field: float
    inspected: float
    inspections: FilePath
    truth: FilePath
