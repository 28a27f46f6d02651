"""The workloads whose rates are measured, and the client of bench/rate_server.cpp that measures ours."""

from collections.abc import Sequence
from dataclasses import dataclass

import versus_jax
import versus_thrml

from gpu_stages.context import Context
from gpu_stages.processes import Process, ProcessError

BILLION = 1e9
REQUEST_TIMEOUT = 20
LARGE_GRID_SIDE = 100
MAX_TOTAL_SITE_COUNT = 200_000_000  # over all chains: the sums of every marginal must fit in device memory


@dataclass(frozen=True)
class RateCase:
    title: str
    model: str
    input: str
    kernel_spec: str
    items_per_step: int = 1
    site_count: int = 1

    def limit_chain_count(self, chain_count: int) -> int:
        while chain_count * self.site_count > MAX_TOTAL_SITE_COUNT:
            chain_count //= 2
        return chain_count


def create_case(context: Context, workload: versus_jax.Workload) -> RateCase:
    model_input = workload.create_input(context.program, context.scratch_directory)
    if workload.model == "potts":
        model_input = f"{model_input.replace('x', ' ')} {versus_jax.POTTS_COUPLING}"
    return RateCase(
        workload.title, workload.model, model_input, workload.kernel_spec, workload.items_per_step
    )


def create_coloured_cases(context: Context) -> list[RateCase]:
    """Each case's input is a .uai file, with THRML's .json file beside it."""
    side = LARGE_GRID_SIDE
    graphs = versus_thrml.create_graphs() | {f"grid of {side} x {side}": versus_thrml.grid(side, side)}
    cases = []
    for index, (name, edges) in enumerate(graphs.items()):
        stem = context.scratch_directory / f"ising-{index}"
        site_count = versus_thrml.write_ising_model(edges, stem)
        title = name.partition(" and ")[0]
        cases.append(RateCase(title, "uai", f"{stem}.uai", versus_thrml.KERNEL_SPEC, site_count=site_count))
    return cases


class RateClient:
    """One server process answers every request. It is restarted only after a failure."""

    def __init__(self, context: Context, min_launch_seconds: float) -> None:
        self._context = context
        self._min_launch_seconds = min_launch_seconds * context.scale
        self._server: Process | None = None

    def measure_rates(
        self, case: RateCase, chain_count: int, warp_counts: Sequence[int] = (0,)
    ) -> list[float]:
        """Return billions of items per second for each warp count, or an empty list after a failure."""
        context = self._context
        if self._server is None or self._server.is_stopped:
            self._server = context.start_process(
                context.bundle / "bin/rate-server", context.device, has_pipe=True
            )
        fields = [case.model, f'"{case.input}"', case.kernel_spec, chain_count, self._min_launch_seconds]
        try:
            step_rates = self._server.send_request(
                " ".join(map(str, [*fields, *warp_counts])), REQUEST_TIMEOUT
            )
        except ProcessError as error:
            context.record_failure(f"{case.title}, {chain_count} chains: {error}")
            return []
        return [rate * case.items_per_step / BILLION for rate in step_rates]
