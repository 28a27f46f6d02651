#!/usr/bin/env python3
"""Gibbs against Swendsen-Wang on the critical Ising model, by the side of the torus.

Autocorrelation times are in sweeps. The ratio is Swendsen-Wang's variance per second over that of Gibbs, so
below 1 is in Swendsen-Wang's favour.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from timing import cell, table, timed
from versus_peapods import CRITICAL_COUPLING

KERNEL_SPECS = "gibbs:scan=systematic,swendsen-wang"
SIDES = (8, 16, 32)
QUANTITIES = ("equal-neighbours", "sum-squared-counts")


def measure_rows(program: Path, side: int, time_limit: float) -> Iterator[list[object]]:
    model = ["potts", f"{side}x{side}", "--values", 2, "--coupling", CRITICAL_COUPLING]
    options = ["--kernels", KERNEL_SPECS, "--quantities", ",".join(QUANTITIES), "--chains", 256]
    command = [
        program,
        "compare",
        *model,
        *options,
        "--time-limit",
        time_limit,
        "--seed",
        1,
        "--format",
        "json",
    ]
    result = timed(*command, may_be_untrusted=True).result
    steps_per_sweep = {kernel["kernel"]: kernel["steps_per_sweep"] for kernel in result["run"]["kernels"]}
    for quantity in QUANTITIES:
        gibbs, clusters = (row for row in result["rows"] if row["quantity"] == quantity)
        yield [
            f"{side} x {side}" + ("" if result["converged"] else " (exits 3)"),
            f"`{quantity}`",
            *(row["autocorrelation_time"] / steps_per_sweep[row["kernel"]] for row in (gibbs, clusters)),
            clusters["ratio_per_second"],
            f"[{', '.join(map(cell, clusters['ratio_per_second_interval']))}]",
        ]


def generate_lines(program: Path, sides: Iterable[int] = SIDES, time_limit: float = 600) -> Iterator[str]:
    header = ["Torus", "Quantity", "tau, Gibbs", "tau, Swendsen-Wang", "Ratio per second", "Interval"]
    yield from table(2, header, (row for side in sides for row in measure_rows(program, side, time_limit)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/manychain"))
    parser.add_argument("--sides", type=int, nargs="+", default=SIDES)
    parser.add_argument("--time-limit", type=float, default=600, help="seconds for each side")
    args = parser.parse_args()
    for line in generate_lines(args.program.resolve(), args.sides, args.time_limit):
        print(line, flush=True)


if __name__ == "__main__":
    main()
