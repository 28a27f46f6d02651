"""The time to a given precision, beside BlackJAX and NumPyro on the same device."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posteriors import POSTERIORS, estimate_peer_seconds, find_data, prepare
from timing import time_median_run

from gpu_stages.context import Context, Peer
from gpu_stages.processes import ProcessError

COMPILE_TIMEOUT = 55
RUN_TIMEOUT = 20
SAMPLER_TITLES = {"chees": "BlackJAX ChEES", "mclmc": "BlackJAX MCLMC", "nuts": "NumPyro NUTS"}


@dataclass(frozen=True)
class Case:
    mcses: tuple[float, ...]
    chain_counts: tuple[int, ...]  # the best counts
    warmup_count: int
    draw_count: int
    mclmc_step_count: int


CASES = {"pima": Case((0.005, 0.0005), (1024, 4096), 30, 100, 2), "spam": Case((0.01,), (1024,), 80, 60, 6)}
PeersBySetting = dict[tuple[str, int], Peer]  # by sampler and chain count


def start_peers(context: Context, case: Case, data_path: Path) -> PeersBySetting:
    peers = {}
    for sampler in SAMPLER_TITLES:
        for chain_count in sorted({context.scale_count(count) for count in case.chain_counts}):
            warmup_count = case.warmup_count * (2 if sampler == "nuts" else 1)
            arguments = [sampler, data_path, "--wait", "--chains", chain_count, "--warmup", warmup_count]
            arguments += ["--draws", case.draw_count, "--leaps", case.mclmc_step_count]
            name = f"{data_path.stem} {sampler} {chain_count}"
            peers[sampler, chain_count] = context.start_peer(name, "jax_posterior.py", arguments)
    return peers


def run_peers(context: Context, peers: PeersBySetting) -> dict[tuple[str, int], Any]:
    results = {}
    for (sampler, chain_count), peer in peers.items():
        try:
            results[sampler, chain_count] = peer.send_request("run", RUN_TIMEOUT)
        except ProcessError as error:
            context.record_failure(f"{SAMPLER_TITLES[sampler]}: {error}")
        peer.process.stop()
    return results


def generate_rows(
    context: Context, case: Case, data_path: Path, peers: PeersBySetting
) -> Iterator[list[object]]:
    results = run_peers(context, peers)
    for full_mcse in case.mcses:
        mcse = min(0.05, full_mcse / math.sqrt(context.scale))
        options = ["--prior-sd", 10, "--mcse", mcse, "--device", context.device, "--time-limit", RUN_TIMEOUT]
        ours = time_median_run(
            3, context.program, "sample", "probit", data_path, *options, may_be_untrusted=True
        )
        run = ours.result["run"]
        title = f"{data_path.stem} to {mcse:.3g}"
        if not ours.result["converged"] or ours.result["partial"]:
            context.record_failure(f"{title}: manychain did not converge to the requested mcse")
        yield [title, "**manychain**", run["chains"], run["total_seconds"], "", ours.seconds, ""]
        for sampler, sampler_title in SAMPLER_TITLES.items():
            estimates = [
                (estimate_peer_seconds(result, mcse, ours.result["quantities"]), count, result["compilation"])
                for (name, count), result in results.items()
                if name == sampler
            ]
            seconds, chain_count, compilation = min(estimates, default=(math.inf, 0, 0))
            if seconds == math.inf:
                yield ["", sampler_title, "", "wrong" if estimates else "no result", "", "", ""]
                continue
            total = seconds + compilation
            yield [
                "",
                sampler_title,
                chain_count,
                seconds,
                seconds / run["total_seconds"],
                total,
                total / ours.seconds,
            ]


def run_answers(context: Context) -> None:
    started = []
    for posterior in POSTERIORS:
        if case := CASES.get(posterior.name):
            source = find_data(posterior.name, context.data_directory)
            data_path = context.scratch_directory / f"{posterior.name}{'' if source else '-shaped'}.csv"
            prepare(posterior, source, context.program, data_path)
            started.append((case, data_path, start_peers(context, case, data_path)))
    context.wait_until_idle(COMPILE_TIMEOUT)
    context.write_line("Seconds. Whole is our process, or a peer's run and compilation.\n")
    context.write_table(
        2,
        ["Posterior", "Sampler", "Chains", "Run", "Ratio", "Whole", "Ratio"],
        (row for arguments in started for row in generate_rows(context, *arguments)),
    )
