#!/usr/bin/env python3
"""Reproduce the random-scan Potts variances of Neal, "Modifying Gibbs sampling to avoid self transitions".

Prints ours beside his (arXiv:2403.18054), and fails if any differs by more than the two errors allow.
"""

import argparse
import json
import math
import subprocess
import sys
import time

KERNELS = ("gibbs", "metropolised-gibbs", "unam", "zdnam")
QUANTITIES = ("equal-neighbours", "count-of-1s", "sum-squared-counts")
CHAINS = 16384
MARGIN = 0.05  # his short summation window leaves the 8x8 figures up to 4% low

# By torus and coupling: the asymptotic variance per update, a row for each kernel.
PUBLISHED = {
    ("5x5", -0.4): (
        (204.142, 121.32, 2085.25),
        (169.57, 93.9375, 1618.25),
        (168.59, 90.915, 1553.0),
        (144.027, 88.5775, 1492.12),
    ),
    ("8x8", 0.85): (
        (21616.8, 67680.5, 33208500),
        (18646.0, 55710.8, 26915500),
        (18540.9, 54438.1, 26855500),
        (15484.4, 47581.0, 22758500),
    ),
}


def variances(program: str, size: str, coupling: float, seed: int) -> dict[tuple[str, str], float]:
    words = [program, "compare", "potts", size, "--values", "4", "--coupling", str(coupling)]
    words += [
        "--kernels",
        ",".join(KERNELS),
        "--chains",
        str(CHAINS),
        "--seed",
        str(seed),
        "--format",
        "json",
    ]
    result = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    return {(row["kernel"], row["quantity"]): row["variance"] for row in result["rows"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/manychain")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    begin, worst = time.perf_counter(), 0.0
    print(f"| Torus | Kernel | {' | Neal | '.join(QUANTITIES)} | Neal |\n|---|---|{'--:|' * 6}")
    for (size, coupling), table in PUBLISHED.items():
        ours = variances(args.program, size, coupling, args.seed)
        for kernel, his in zip(KERNELS, table, strict=True):
            pairs = [(ours[kernel, quantity], value) for quantity, value in zip(QUANTITIES, his, strict=True)]
            worst = max(worst, *(abs(found / value - 1) for found, value in pairs))
            cells = (f"{float(f'{number:.4g}'):,.10g}" for pair in pairs for number in pair)
            print(f"| {size} | {kernel} | {' | '.join(cells)} |", flush=True)
    print(f"\nThe largest difference is {worst:.1%}, and the whole took {time.perf_counter() - begin:.0f} s.")
    return int(worst > MARGIN + 2 * math.sqrt(2 / CHAINS))


if __name__ == "__main__":
    sys.exit(main())
