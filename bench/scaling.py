"""Time and memory as the chains, the steps and the ranks grow."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from timing import CORES, capture_output, table, with_peak_memory

SPREAD_CHAINS = 65536
ROUNDS = 7


def seconds_together(commands: list[list[object]]) -> float:
    begin = time.perf_counter()
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda words: capture_output(*words), commands))
    return time.perf_counter() - begin


def rank_rows(program: Path, command: Sequence[object]) -> Iterator[list[object]]:
    """The ways take turns, so that they meet the same load. Separate runs show what the machine allows."""
    cores = len(CORES)
    job = [*command, "--steps", 2000, "--threads", 1, "--seed", 1, "--chains"]
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
    spread = [program.with_name("manychain-mpi"), *job, SPREAD_CHAINS]
    ways = {
        "1 rank": [[*mpirun, 1, *spread]],
        f"{cores} ranks": [[*mpirun, cores, *spread]],
        f"{cores} separate runs, each with its share": [[program, *job, SPREAD_CHAINS // cores]] * cores,
    }
    rounds = [[seconds_together(commands) for commands in ways.values()] for _ in range(ROUNDS)]
    for way, name in enumerate(ways):
        yield [
            name,
            median(times[way] for times in rounds),
            median(times[0] / times[way] for times in rounds),
        ]


def lines(program: Path, directory: Path) -> Iterator[str]:
    data = directory / "data.csv"
    data.write_text(capture_output(program, "simulate", "probit", "--rows", 50, "--columns", 2, "--seed", 1))
    command = ["sample", "probit", data, "--kernel", "gibbs", "--warmup", 100, "--device", "cpu"]

    def size_row(chains: int, steps: int) -> list[object]:
        run, memory = with_peak_memory(
            program, *command, "--chains", chains, "--steps", steps, "--seed", 1, "--format", "json"
        )
        return [chains, steps, run.seconds, memory]

    sizes = [(10**4, 20), (10**5, 20), (10**6, 20), (256, 10**3), (256, 10**6)]
    yield from table(0, ["Chains", "Steps", "Seconds", "Peak MB"], (size_row(*size) for size in sizes))

    yield from table(1, ["Processes", "Seconds", "Speed-up"], rank_rows(program, command))
