#!/usr/bin/env python3
"""Print manychain's rate on the CPU beside the JAX baseline's, on the same data.

Run it with a Python that has JAX. bench/all.py includes this table.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from timing import PEERS, Timed, simulate_table, table, time_median_run, timed

LEAPFROG = 10
POTTS_CARDINALITY = 4
POTTS_COUPLING = 0.85
CPU_ROUNDS = 3  # a shared machine's speed drifts, so a row is the round with the median ratio
LONGER = 8  # our runs take more steps, so that each lasts about a second


@dataclass(frozen=True)
class Workload:
    model: str
    kernel: str
    rows: int
    columns: int
    steps: int  # about half a second of JAX on two cores, with 4,096 chains

    @property
    def title(self) -> str:
        return f"{self.model} {self.kernel}, {self.rows}x{self.columns}"

    @property
    def kernel_spec(self) -> str:
        # A quarter turn, so that the run is trusted. The step size does not change the work.
        return f"hmc:step-size=0.157:leapfrog={LEAPFROG}" if self.kernel == "hmc" else self.kernel

    @property
    def items_per_step(self) -> int:
        return 1 if self.model == "potts" else self.rows * (LEAPFROG if self.kernel == "hmc" else 1)

    def create_input(self, program: Path, directory: Path) -> str:
        """Return the input argument of jax_peer.py: a lattice's size, or the path of simulated data."""
        if self.model == "potts":
            return f"{self.rows}x{self.columns}x{POTTS_CARDINALITY}"
        path = directory / f"{self.model}-{self.rows}x{self.columns}.csv"
        if not path.exists():
            simulate_table(program, self.model, (self.rows, self.columns), path)
        return str(path)


WORKLOADS = (
    Workload("probit", "gibbs", 50, 2, 400),
    Workload("probit", "gibbs", 532, 8, 40),
    Workload("probit", "gibbs", 1000, 25, 20),
    Workload("probit", "gibbs", 10000, 64, 2),
    Workload("logit", "hmc", 532, 8, 40),
    Workload("logit", "hmc", 1000, 25, 16),
    Workload("logit", "hmc", 10000, 64, 2),
    Workload("probit", "hmc", 532, 8, 20),
    Workload("potts", "gibbs", 8, 8, 4000),
)
WIDE_ODD_SIZES = (Workload("logit", "hmc", 9000, 57, 2), Workload("logit", "hmc", 3001, 67, 4))
ODD_SIZES = (
    Workload("probit", "gibbs", 777, 13, 20),
    Workload("probit", "gibbs", 3001, 61, 6),
    Workload("logit", "hmc", 613, 7, 30),
    Workload("logit", "hmc", 1531, 27, 10),
    *WIDE_ODD_SIZES,
    Workload("potts", "gibbs", 7, 11, 4000),
)


def take_turns(program: Path, ours: list[object], theirs: list[object]) -> tuple[Timed, float]:
    """Our run, and JAX's chain steps a second just after it."""
    run = time_median_run(3, program, "sample", *ours, may_be_untrusted=True)
    return run, timed(sys.executable, PEERS / "jax_peer.py", *theirs).result["chain_steps_per_second"]


def measure_row(
    workload: Workload, chains: int, program: Path, directory: Path, peak_flops: float | None
) -> list[object]:
    peer_input = workload.create_input(program, directory)
    ours: list[object] = [peer_input, "--prior-sd", 10]
    if workload.model == "potts":
        ours = [
            f"{workload.rows}x{workload.columns}",
            "--values",
            POTTS_CARDINALITY,
            "--coupling",
            POTTS_COUPLING,
        ]
    items = workload.items_per_step
    our_steps = LONGER * workload.steps
    ours += ["--kernel", workload.kernel_spec, "--warmup", 2, "--chains", chains, "--steps", our_steps]
    rounds = [
        take_turns(
            program,
            [workload.model, *ours, "--device", "cpu"],
            [
                f"{workload.model}-{workload.kernel}",
                peer_input,
                "--chains",
                chains,
                "--steps",
                workload.steps,
            ],
        )
        for _ in range(CPU_ROUNDS)
    ]
    rounds.sort(key=lambda pair: pair[0].seconds * pair[1])
    run, peer_steps = rounds[len(rounds) // 2]
    rate = items * chains * our_steps / run.result["run"]["sampling_seconds"]
    whole_rate = items * chains * (our_steps + 2) / run.seconds
    peer_rate = items * peer_steps
    share = (
        f"{4 * workload.columns * rate / peak_flops:.0%}" if peak_flops and workload.model != "potts" else ""
    )
    return [
        workload.title,
        chains,
        rate / 1e6,
        peer_rate / 1e6,
        rate / peer_rate,
        whole_rate / peer_rate,
        share,
    ]


def lines(program: Path, chains: list[int], peak_flops: float | None = None) -> Iterator[str]:
    os.environ["JAX_PLATFORMS"] = "cpu"
    workloads = WORKLOADS + ODD_SIZES
    header = ["Workload", "Chains", "manychain", "JAX", "Ratio", "Ratio, whole process", "Share of peak"]
    with tempfile.TemporaryDirectory() as directory:
        yield from table(
            1,
            header,
            (
                measure_row(workload, count, program, Path(directory), peak_flops)
                for count in chains
                for workload in workloads
            ),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/manychain"))
    parser.add_argument("--chains", type=int, nargs="+", default=[4096])
    args = parser.parse_args()
    for line in lines(args.program, args.chains):
        print(line, flush=True)


if __name__ == "__main__":
    main()
