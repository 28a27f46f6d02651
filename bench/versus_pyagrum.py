"""Exact marginals, beside pyAgrum."""

import json
import math
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from timing import CORES, PEERS, Timed, capture_output, table
from versus_thrml import grid, write_ising_model

TIMEOUT_SECONDS = 20
TIMEOUT_STATUS = 124
MEMORY_LIMIT_BYTES = 8 << 30
TOLERANCE = 1e-6
SIMULATIONS = {
    "grid of 13 x 13": "--shape grid --vertices 169",
    "grid of 16 x 16": "--shape grid --vertices 256",
    "torus of 8 x 8": "--shape torus --vertices 64",
    "torus of 9 x 9": "--shape torus --vertices 81",
    "grid of 8 x 8, 3 values": "--shape grid --vertices 64 --values 3",
    "grid of 10 x 10, 3 values": "--shape grid --vertices 100 --values 3",
}
DATA_MODELS = ("Grids_12", "Grids_15", "DBN_11", "Pedigree_11", "Promedus_24", "Segmentation_11")


@dataclass(frozen=True)
class Solution:
    seconds: float
    process_seconds: float
    peak_megabytes: float
    marginals: dict[str, float]


class RunError(Exception):
    """A process exceeded a limit or failed. The message is its table cell."""


def run_with_limits(*command: object) -> tuple[Timed, float]:
    """Return the run and its peak memory in MB."""
    limits = ["timeout", "--foreground", TIMEOUT_SECONDS, "prlimit", f"--as={MEMORY_LIMIT_BYTES}", "--core=0"]
    with tempfile.NamedTemporaryFile("r") as log:
        measurement = ["time", "--quiet", "--format=%M", f"--output={log.name}"]
        arguments = [str(argument) for argument in (*measurement, *limits, *command)]
        begin = time.perf_counter()
        process = subprocess.run(arguments, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - begin
        if process.returncode == TIMEOUT_STATUS:
            raise RunError(f"over {TIMEOUT_SECONDS}")
        if process.returncode != 0:
            reason = process.stderr.strip().rpartition("\n")[2]
            print(f"{' '.join(map(str, command))} failed: {reason}", file=sys.stderr)
            raise RunError("failed")
        return Timed(seconds, json.loads(process.stdout)), int(log.read()) / 1000


def format_bayesian_network(variable_count: int) -> str:
    """Each variable has 2 to 4 values, and 3 parents among the 8 variables before it."""
    generator = random.Random(1)
    cardinalities = [generator.randint(2, 4) for _ in range(variable_count)]
    scopes, tables = [], []
    for child, cardinality in enumerate(cardinalities):
        parents = generator.sample(range(max(0, child - 8), child), min(child, 3))
        entries: list[float] = []
        for _ in range(math.prod(cardinalities[parent] for parent in parents)):
            weights = [generator.expovariate(1) for _ in range(cardinality)]
            entries += [weight / sum(weights) for weight in weights]
        scopes.append([len(parents) + 1, *parents, child])
        tables.append([len(entries), *entries])
    rows: list[Sequence[float]] = [[variable_count], cardinalities, [variable_count], *scopes, *tables]
    return "\n".join(["BAYES", *(" ".join(map(str, row)) for row in rows)])


def generate_models(
    program: Path, directory: Path, data_directory: Path | None
) -> Iterator[tuple[str, Path]]:
    """Yield names and files. A simulated file is valid until the next is generated."""
    path = directory / "exact.uai"
    for name, options in SIMULATIONS.items():
        path.write_text(capture_output(program, "simulate", "uai", *options.split(), "--seed", 1))
        yield name, path
    for row_count in (50, 500):
        write_ising_model(grid(row_count, 8), path)
        yield f"strip of 8 x {row_count}", path
    for variable_count in (100, 1000):
        path.write_text(format_bayesian_network(variable_count))
        yield f"Bayesian network of {variable_count:,}", path
    for name in DATA_MODELS if data_directory else ():
        if data_directory and (data_path := next(data_directory.rglob(f"{name}.uai"), None)):
            yield name, data_path


def get_input_arguments(path: Path) -> list[object]:
    evidence_path = path.with_suffix(".uai.evid")
    return [path, "--evidence", evidence_path] if evidence_path.exists() else [path]


def solve_with_manychain(program: Path, path: Path) -> Solution:
    command = [program, "exact", "uai", *get_input_arguments(path), "--format", "json"]
    run, megabytes = min((run_with_limits(*command) for _ in range(3)), key=lambda pair: pair[0].seconds)
    marginals = {row["name"]: row["mean"] for row in run.result["quantities"]}
    return Solution(run.result["run"]["total_seconds"], run.seconds, megabytes, marginals)


def solve_with_pyagrum(path: Path) -> Solution:
    """Return the solution of the fastest engine and thread count."""
    is_bayesian = path.read_text().lstrip().startswith("BAYES")
    engines = ["LazyPropagation", "ShaferShenoyInference"] if is_bayesian else ["ShaferShenoyMRFInference"]
    command = [sys.executable, PEERS / "pyagrum_peer.py", *get_input_arguments(path)]
    solutions, error = [], RunError()
    for engine in engines:
        for thread_count in sorted({1, len(CORES)}, reverse=True):
            try:
                run, megabytes = run_with_limits(*command, "--engine", engine, "--threads", thread_count)
            except RunError as run_error:
                error = run_error
                break
            if not all(map(math.isfinite, run.result["marginals"].values())):
                raise RunError("NaN marginals")
            solutions.append(Solution(run.result["seconds"], run.seconds, megabytes, run.result["marginals"]))
    if not solutions:
        raise error
    return min(solutions, key=lambda solution: solution.seconds)


def measure_row(name: str, path: Path, program: Path) -> list[object]:
    solutions, cells = [], list[object]([name])
    for solve in (partial(solve_with_manychain, program), solve_with_pyagrum):
        try:
            solutions.append(solve(path))
            cells += [solutions[-1].seconds, solutions[-1].process_seconds, solutions[-1].peak_megabytes]
        except RunError as error:
            cells += [str(error), "", ""]
    if len(solutions) < 2:
        return [*cells, "", ""]
    own, peer = solutions
    differences = [abs(own.marginals[key] - probability) for key, probability in peer.marginals.items()]
    if not all(difference <= TOLERANCE for difference in differences):
        sys.exit(f"pyAgrum and manychain disagree on {name}: a marginal differs by {max(differences):.3g}")
    return [*cells, peer.seconds / own.seconds, max(differences)]


def generate_lines(program: Path, directory: Path, data_directory: Path | None) -> Iterator[str]:
    yield from table(
        1,
        [
            "Model",
            "manychain, reading and inference",
            "Whole process",
            "MB",
            "pyAgrum, inference only",
            "Whole process",
            "MB",
            "Ratio",
            "Largest difference",
        ],
        (
            measure_row(name, path, program)
            for name, path in generate_models(program, directory, data_directory)
        ),
    )
