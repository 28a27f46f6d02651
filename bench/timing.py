"""Running and timing whole processes, and writing tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().with_name("peers")
CORES = sorted(os.sched_getaffinity(0))
UNTRUSTED = 3


def capture_output(*words: object, may_be_untrusted: bool = False) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode not in (0, UNTRUSTED if may_be_untrusted else 0):
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr}")
    return done.stdout


def simulate_table(program: Path, model: str, shape: tuple[int, int], path: Path) -> None:
    path.write_text(
        capture_output(program, "simulate", model, "--rows", shape[0], "--columns", shape[1], "--seed", 1)
    )


@dataclass(frozen=True)
class Timed:
    seconds: float
    result: Any  # the JSON that it printed


def timed(*words: object, may_be_untrusted: bool = False) -> Timed:
    begin = time.perf_counter()
    printed = capture_output(*words, may_be_untrusted=may_be_untrusted)
    return Timed(time.perf_counter() - begin, json.loads(printed))


def middle(runs: list[Timed]) -> Timed:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def time_median_run(repeats: int, *words: object, may_be_untrusted: bool = False) -> Timed:
    """Over the seeds 1, 2, ... of a manychain command."""
    runs = [
        timed(*words, "--seed", seed + 1, "--format", "json", may_be_untrusted=may_be_untrusted)
        for seed in range(repeats)
    ]
    return middle(runs)


def with_peak_memory(*words: object, may_be_untrusted: bool = False) -> tuple[Timed, float]:
    """In MB. GNU time starts the process, since a child of Python would count Python's memory."""
    with tempfile.NamedTemporaryFile("r") as log:
        run = timed(
            "time",
            "--quiet",
            "--format=%M",
            f"--output={log.name}",
            *words,
            may_be_untrusted=may_be_untrusted,
        )
        return run, int(log.read()) / 1000


def cell(value: object) -> str:
    if isinstance(value, int) or (isinstance(value, float) and value >= 100):
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def table(text_columns: int, header: list[str], rows: Iterable[list[object]]) -> Iterator[str]:
    yield f"| {' | '.join(header)} |"
    yield "|" + "---|" * text_columns + "--:|" * (len(header) - text_columns)
    for row in rows:
        yield f"| {' | '.join(map(cell, row))} |"
    yield ""
