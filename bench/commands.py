"""Each feature at its usual size and at ten times that, through the program, the library and Python."""

import statistics
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import manychain
from timing import capture_output, table, timed

SECONDS_FOR_REPEATS = 1.5

# What to simulate, what to run on it, and the usual size, which stands for N in both.
JOBS = [
    ("probit --rows N --columns 8", "sample probit DATA", 500),
    ("probit --rows N --columns 20", "sample probit DATA", 100_000),
    ("probit --rows N --columns 20", "sample probit DATA --chains 4 --steps 200", 100_000),
    ("logit --rows 5000 --columns N", "sample logit DATA", 50),
    ("probit --rows N --columns 20", "optimize probit DATA", 100_000),
    ("probit --rows N --columns 8", "sample probit DATA --kernel randomized-metropolis", 500),
    ("probit --rows N --columns 8", "compare probit DATA --kernels gibbs,hmc --report page.html", 50),
    ("", "sample gaussian --dimension 10 --kernel hmc --steps N --draws draws.csv", 100),
    ("", "sample gaussian --dimension 10 --kernel hmc --steps N --draws draws.npz", 100),
    ("", "sample gaussian --dimension N --correlation 0.5", 3),
    ("", "sample gaussian --dimension N --correlation 0.5 --kernel metropolis-within-gibbs", 3),
    ("uai --shape grid --vertices N", "sample uai DATA --mcse 0.05", 10_000),
    ("uai --shape grid --values 3 --vertices N", "sample uai DATA --kernel tempered-gibbs", 25),
    ("network --vertices N", "sample network DATA", 1000),
    ("network --vertices N --shape path", "exact network DATA", 100_000),
    ("zip --rows N --columns 35", "sample zip DATA", 70),
    ("missing-covariates --rows N --columns 10", "optimize missing-covariates DATA", 1000),
]


def seconds_in_python(words: list[str]) -> float:
    first_option = next((i for i, word in enumerate(words) if word.startswith("--")), len(words))
    options: dict[str, object] = {
        name[2:].replace("-", "_"): value
        for name, value in zip(words[first_option::2], words[first_option + 1 :: 2], strict=True)
    }
    if words[0] in ("sample", "compare"):
        options["progress"] = False
    begin = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        getattr(manychain, words[0])(*words[1:first_option], **options).render("json")
    return time.perf_counter() - begin


def measure_row(simulation: str, command: str, size: int, program: Path, directory: Path) -> list[object]:
    def expand_words(text: str) -> list[str]:
        files = {name: str(directory / name) for name in ("DATA", "page.html", "draws.csv", "draws.npz")}
        return [(files | {"N": str(size)}).get(word, word) for word in text.split()]

    if simulation:
        (directory / "DATA").write_text(
            capture_output(program, "simulate", *expand_words(simulation), "--seed", 1)
        )
    words = expand_words(command) + (
        ["--seed", "1", "--device", "cpu"] if command.startswith(("sample", "compare")) else []
    )
    times: list[tuple[float, float, float]] = []
    while sum(each[0] for each in times) < SECONDS_FOR_REPEATS and len(times) < 21:
        run = timed(program, *words, "--format", "json", may_be_untrusted=True)
        times.append((run.seconds, run.result["run"]["total_seconds"], seconds_in_python(words)))
    names = [f"`{command.replace(' DATA', '')}`", f"`{simulation}`" if simulation else ""]
    verdict = "" if run.result["converged"] else " (exit 3)"
    return [names[0] + verdict, names[1], size, *map(statistics.median, zip(*times, strict=True))]


def lines(program: Path, directory: Path) -> Iterator[str]:
    rows = (
        measure_row(simulation, command, times * usual, program, directory)
        for simulation, command, usual in JOBS
        for times in (1, 10)
    )
    yield from table(2, ["Command", "Data", "N", "Program", "Library", "Python"], rows)
