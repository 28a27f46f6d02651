"""Sampling rates for each number of warps per block."""

from collections.abc import Iterator, Sequence

from versus_jax import WORKLOADS

from gpu_stages.context import Context
from gpu_stages.rate_client import RateClient, create_case, create_coloured_cases

CHAIN_COUNTS = (256, 4096, 65536)
WARP_COUNTS = (0, 1, 2, 4, 8, 16)  # 0 is automatic
MIN_LAUNCH_SECONDS = 0.008
OMITTED_WORKLOADS = ("probit gibbs, 50x2", "probit gibbs, 1000x25", "probit hmc, 532x8")


def generate_rows(context: Context) -> Iterator[list[object]]:
    client = RateClient(context, MIN_LAUNCH_SECONDS)
    cases = [
        create_case(context, workload) for workload in WORKLOADS if workload.title not in OMITTED_WORKLOADS
    ]
    for case in cases + create_coloured_cases(context):
        for chain_count in (context.scale_count(case.limit_chain_count(count)) for count in CHAIN_COUNTS):
            rates = client.measure_rates(case, chain_count, WARP_COUNTS)
            cells: Sequence[object] = rates if rates else ["failed"] * len(WARP_COUNTS)
            yield [case.title, chain_count, *cells]


def run_launch_shapes(context: Context) -> None:
    context.wait_until_idle(30)
    context.write_line(
        "Billions of rows or updates a second, by warps per block, capped at a kernel's maximum.\n"
    )
    header = ["Workload", "Chains", *(str(count or "Automatic") for count in WARP_COUNTS)]
    context.write_table(1, header, generate_rows(context))
