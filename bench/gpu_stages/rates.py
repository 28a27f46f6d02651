"""Sampling rates beside JAX and THRML."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from versus_jax import WIDE_ODD_SIZES, WORKLOADS, Workload

from gpu_stages.context import Context
from gpu_stages.processes import ProcessError
from gpu_stages.rate_client import (
    BILLION,
    REQUEST_TIMEOUT,
    RateCase,
    RateClient,
    create_case,
    create_coloured_cases,
)

CHAIN_COUNTS = (4096, 65536)
COMPILE_TIMEOUT = 70  # a peer then starts no more compilations, and times the variants that it has
MIN_LAUNCH_SECONDS = 0.025
JAX_STEP_MULTIPLIER = 32768  # divided by the chain count, it turns a workload's CPU steps into GPU steps
MAX_JAX_STEP_COUNT = 5000
THRML_UPDATE_COUNT = 2_000_000_000
THRML_TARGET_RATIO = 5


@dataclass(frozen=True)
class Comparison:
    case: RateCase
    chain_count: int
    peer_arguments: list[object]
    peer_items_per_step: int
    target_ratio: int | None

    @property
    def name(self) -> str:
        return f"{self.case.title}, {self.chain_count} chains"


def get_target_ratio(workload: Workload) -> int | None:
    if workload.model == "potts":
        return 30
    return 5 if workload.kernel == "hmc" or workload.rows >= 532 else None


def create_jax_comparisons(context: Context) -> Iterator[Comparison]:
    for full_chain_count in CHAIN_COUNTS:
        chain_count = context.scale_count(full_chain_count)
        for workload in WORKLOADS + WIDE_ODD_SIZES:
            step_count = min(
                MAX_JAX_STEP_COUNT, workload.steps * max(1, JAX_STEP_MULTIPLIER // full_chain_count)
            )
            arguments: list[object] = [
                f"{workload.model}-{workload.kernel}",
                workload.create_input(context.program, context.scratch_directory),
                *("--chains", chain_count, "--steps", context.scale_count(step_count, 1)),
            ]
            case = create_case(context, workload)
            yield Comparison(case, chain_count, arguments, case.items_per_step, get_target_ratio(workload))


def create_thrml_comparisons(context: Context) -> Iterator[Comparison]:
    for case in create_coloured_cases(context):
        for full_chain_count in map(case.limit_chain_count, CHAIN_COUNTS):
            chain_count = context.scale_count(full_chain_count)
            sweep_count = context.scale_count(THRML_UPDATE_COUNT // (full_chain_count * case.site_count), 1)
            arguments = [Path(case.input).with_suffix(".json"), chain_count, sweep_count]
            yield Comparison(case, chain_count, arguments, case.site_count, THRML_TARGET_RATIO)


PEER_SETTINGS = {
    "JAX": (create_jax_comparisons, {"float32": "JAX float", "tensorfloat32": "JAX TF32"}),
    "THRML": (create_thrml_comparisons, {"float32": "THRML"}),
}


def start_peers(context: Context) -> None:
    for peer, (create_comparisons, _) in PEER_SETTINGS.items():
        jobs = {item.name: list(map(str, item.peer_arguments)) for item in create_comparisons(context)}
        path = context.scratch_directory / f"{peer}-jobs.json"
        path.write_text(json.dumps(jobs))
        context.start_peer(peer, "jax_server.py", [peer.lower(), path, COMPILE_TIMEOUT])


def measure_row(context: Context, client: RateClient, peer: str, comparison: Comparison) -> list[object]:
    our_rates = client.measure_rates(comparison.case, comparison.chain_count)
    try:
        response = context.peers[peer].send_request(comparison.name, REQUEST_TIMEOUT)
    except ProcessError as error:
        response = {"rates": {}, "errors": [str(error)]}
    for message in response["errors"]:
        context.record_failure(f"{peer}: {message}")
    peer_rates = {
        key: rate * comparison.peer_items_per_step / BILLION for key, rate in response["rates"].items()
    }
    ratio = our_rates[0] / max(peer_rates.values()) if our_rates and peer_rates else None
    target = comparison.target_ratio
    # A variant that did not run might have been the fastest.
    verdict = "" if ratio is None or response["errors"] else " met" if ratio >= (target or 0) else " missed"
    return [
        comparison.case.title,
        comparison.chain_count,
        our_rates[0] if our_rates else "failed",
        *(peer_rates.get(precision, "-") for precision in PEER_SETTINGS[peer][1]),
        ratio or "-",
        f"{target}{verdict}" if target else "",
    ]


def write_tables(context: Context) -> None:
    context.wait_until_idle(COMPILE_TIMEOUT + 20)
    context.write_line("Billions of rows or updates a second.\n")
    client = RateClient(context, MIN_LAUNCH_SECONDS)
    for peer, (create_comparisons, columns) in PEER_SETTINGS.items():
        context.write_table(
            1,
            ["Workload", "Chains", "manychain", *columns.values(), "Ratio", "Target"],
            (measure_row(context, client, peer, comparison) for comparison in create_comparisons(context)),
        )
        context.peers[peer].process.stop()  # releases its device memory


def run_rates(context: Context) -> None:
    try:
        write_tables(context)
    finally:
        while context.peers:
            context.peers.popitem()[1].process.stop()
