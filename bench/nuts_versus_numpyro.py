#!/usr/bin/env python3
"""Compare the effective draws a second of `nuts` and of NumPyro's NUTS on whitened probit posteriors.

Each rate is 1 / mcse^2 over the seconds to that precision, for the slowest mean or sd. For manychain these
are the whole process's. For NumPyro they cover its warm-up and exactly as many draws as it needs, without
compilation or whitening, at the best of its settings, and are divided by the number of cores.
Needs the Python packages numpyro, blackjax and optax.
"""

import argparse
import itertools
import math
import tempfile
from pathlib import Path

from posteriors import POSTERIORS, Posterior, find_data, peer_run, prepare
from timing import Timed, middle, table, timed

# NumPyro's warm-up steps, and its draws over all chains.
PEER_LENGTHS = {"pima": (60, 9600), "spam": (160, 3200)}
PEER_CHAIN_COUNTS = (1, 4, 16)
PEER_ACCEPTANCE_GOALS = (0.7, 0.8)


def measure_row(posterior: Posterior, program: Path, data: Path) -> list[object]:
    command = [program, "sample", posterior.model, data, "--kernel", "nuts", "--prior-sd", 10]
    command += ["--mcse", posterior.mcse, "--device", "cpu", "--format", "json"]
    warmup_count, draw_count = PEER_LENGTHS[posterior.name]
    runs: list[Timed] = []
    peer_seconds = {}
    # The two alternate, so that a change in the machine's load affects both.
    for chain_count, goal in itertools.product(PEER_CHAIN_COUNTS, PEER_ACCEPTANCE_GOALS):
        runs.append(timed(*command, "--seed", len(runs) + 1))
        setting = f"--chains {chain_count} --acceptance {goal}"
        arguments = f"nuts --warmup {warmup_count} --draws {draw_count // chain_count} {setting}"
        peer_seconds[setting] = peer_run(arguments, data, posterior.mcse, runs[-1].result["quantities"])[0]
    best_setting = min(peer_seconds, key=peer_seconds.__getitem__)
    if math.isinf(peer_seconds[best_setting]):
        raise SystemExit(f"NumPyro's means on {posterior.name} disagree with manychain's at every setting")
    own_rate, peer_rate = (posterior.mcse**-2 / s for s in (middle(runs).seconds, peer_seconds[best_setting]))
    return [posterior.name, f"`{best_setting}`", own_rate, peer_rate, own_rate / peer_rate]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory tree that contains pima.csv and spam.csv")
    parser.add_argument("--program", type=Path, default=Path("build/bin/manychain"))
    parser.add_argument("--only", choices=PEER_LENGTHS)
    args = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for posterior in POSTERIORS:
            if posterior.name not in ([args.only] if args.only else PEER_LENGTHS):
                continue
            source = find_data(posterior.name, args.data)
            if source is None:
                parser.error(f"{args.data} contains no {posterior.name}.csv")
            data = Path(directory) / "data.csv"
            prepare(posterior, source, args.program, data)
            rows.append(measure_row(posterior, args.program, data))
    print(*table(2, ["Posterior", "NumPyro's best setting", "manychain", "NumPyro", "Ratio"], rows), sep="\n")


if __name__ == "__main__":
    main()
