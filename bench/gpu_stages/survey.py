"""Whole commands with default settings, and where their time goes."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posteriors import POSTERIORS, find_data, prepare
from timing import UNTRUSTED

from gpu_stages.context import Context

HEADER = Path(__file__).resolve().parents[2] / "examples/models/eight_schools.hpp"
HEADER_DATA = {
    "J": 8,
    "y": [21, 9, -4, 6, 0, 3, 16, 11],
    "sigma": [14, 11, 15, 12, 10, 11, 9, 17],
}  # synthetic
HEADER_COMPILATION = "compiling the user's header"
TIMEOUT_MARGIN = 6  # seconds beyond --time-limit
CPU_TIME_LIMIT = 2
POTTS_COMPARISON = (
    "compare potts 8x8 --values 4 --coupling 0.85 --kernels gibbs,metropolised-gibbs,metropolis,barker"
)


@dataclass(frozen=True)
class Case:
    name: str
    command: str  # a word in braces names an input
    time_limit: float = 3
    target_seconds: float | None = None


CASES = (
    Case("compare pima", "compare probit {pima} --kernels gibbs,metropolis,hmc --thin 1,10", 5),
    Case("compare potts", POTTS_COMPARISON, 5),
    Case("compare potts to 1%", f"{POTTS_COMPARISON} --ratio-precision 0.01", 10, target_seconds=2),
    Case("pima to 0.005", "sample probit {pima} --mcse 0.005"),
    Case("pima to 0.0002", "sample probit {pima} --mcse 0.0002"),
    Case("spam", "sample probit {spam} --prior-sd 10"),
    Case("user's header", "sample {header} {header-data}"),
    Case("probit 1e6x20, 4 chains", "sample probit {tall} --chains 4", 6),
    Case("probit 1e6x20", "sample probit {tall}", 6),
    Case("logit 2e4x200", "sample logit {wide}"),
    Case("potts 64x64", "sample potts 64x64 --values 4 --coupling 0.85"),
    Case("uai grid 1e4", "sample uai {grid} --mcse 0.05"),
    Case("zip mite", "sample zip {mite}"),
    Case("network 1e4", "sample network {network}"),
)
# The arguments of `manychain simulate`, and the count that completes them.
SIMULATIONS = {
    "tall": ("probit --columns 20 --rows", 1_000_000),
    "wide": ("logit --columns 200 --rows", 20_000),
    "grid": ("uai --shape grid --vertices", 10_000),
    "network": ("network --vertices", 10_000),
}


def get_input_path(context: Context, name: str) -> Path:
    return HEADER if name == "header" else context.scratch_directory / name


def start_header_compilation(context: Context) -> None:
    os.environ.setdefault("MANYCHAIN_CACHE", str(context.scratch_directory / "cache"))
    data_path = get_input_path(context, "header-data")
    data_path.write_text(json.dumps(HEADER_DATA))
    context.background_commands[HEADER_COMPILATION] = context.start_process(
        context.program,
        "sample",
        HEADER,
        data_path,
        "--device",
        context.device,
        "--seed",
        1,
        "--time-limit",
        2,
    )


def simulate_input(context: Context, name: str) -> None:
    arguments, count = SIMULATIONS[name]
    command = [
        str(context.program),
        "simulate",
        *arguments.split(),
        str(context.scale_count(count)),
        "--seed",
        "1",
    ]
    with get_input_path(context, name).open("w") as file:
        subprocess.run(command, stdout=file, stderr=context.log, check=True, timeout=30)


def write_inputs(context: Context) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: simulate_input(context, name), SIMULATIONS))
    for posterior in POSTERIORS:
        source = find_data(posterior.name, context.data_directory)
        prepare(posterior, source, context.program, get_input_path(context, posterior.name))


def describe_result(result: Any) -> list[str]:
    notes = [] if result["converged"] else ["not converged"]
    if result["partial"]:
        notes.append("partial")
    half_widths = [
        (row["ratio_interval"][1] - row["ratio_interval"][0]) / (2 * row["ratio"])
        for row in result.get("rows", [])
        if row["ratio"] and row["ratio_interval"] and all(row["ratio_interval"])
    ]
    return [*notes, f"widest ratio ±{max(half_widths):.2%}"] if half_widths else notes


def measure_row(context: Context, case: Case, device: str, time_limit: float) -> list[object]:
    arguments = [
        get_input_path(context, word[1:-1]) if word[0] == "{" else word for word in case.command.split()
    ]
    options = [
        "--device",
        device,
        "--seed",
        1,
        "--time-limit",
        max(0.2, time_limit * context.scale),
        "--format",
        "json",
    ]
    command = list(map(str, [context.program, *arguments, *options]))
    failed_row: list[object] = [case.name, device, "failed", *[""] * 6]
    start = time.perf_counter()
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=time_limit + TIMEOUT_MARGIN)
    except subprocess.TimeoutExpired as error:
        context.record_failure(f"{case.name}: no result in {error.timeout:g} s")
        return failed_row
    seconds = time.perf_counter() - start
    print(f"== {' '.join(command)}\n{process.stderr}", file=context.log, flush=True)
    if process.returncode not in (0, UNTRUSTED) or not process.stdout:
        context.record_failure(f"{case.name}: exit {process.returncode}: {process.stderr}")
        return failed_row
    result = json.loads(process.stdout)
    run = result["run"]
    phases = [
        sum(kernel[f"{phase}_seconds"] for kernel in run["kernels"])
        for phase in ("tuning", "warmup", "sampling")
    ]
    notes = describe_result(result) + ([f"target {case.target_seconds} s"] if case.target_seconds else [])
    size = f"{run['chains']}x({run['warmup']}+{run['steps']})"
    durations = (f"{value:.3f}" for value in (seconds, *phases, seconds - sum(phases)))
    return [case.name, run["device"], ", ".join(notes), size, *durations]


def generate_rows(context: Context) -> Iterator[list[object]]:
    for case in CASES:
        yield measure_row(context, case, context.device, case.time_limit)
        if context.has_cpu_survey:
            yield measure_row(context, case, "cpu", CPU_TIME_LIMIT)


def run_survey(context: Context) -> None:
    write_inputs(context)
    context.wait_until_idle(45)
    simulated = [name for name in ("pima", "spam", "mite") if not find_data(name, context.data_directory)]
    context.write_line(
        f"Seconds.{' Simulated stand-ins: ' + ', '.join(simulated) + '.' if simulated else ''}\n"
    )
    header = [
        "Command",
        "Device",
        "Notes",
        "Chains x steps",
        "Process",
        "Tuning",
        "Warm-up",
        "Sampling",
        "Other",
    ]
    context.write_table(4, header, generate_rows(context))
