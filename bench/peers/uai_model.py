"""Reading UAI files for the peers, whose own readers are missing or order table entries differently."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Factor:
    scope: list[int]
    table: np.ndarray  # one axis for each variable of the scope, in order


@dataclass(frozen=True)
class UaiModel:
    is_bayesian: bool
    cardinalities: list[int]
    factors: list[Factor]


def read_model(path: Path) -> UaiModel:
    tokens = iter(path.read_text().split())

    def read_counted_tokens() -> list[str]:
        return list(islice(tokens, int(next(tokens))))

    is_bayesian = next(tokens) == "BAYES"
    cardinalities = list(map(int, read_counted_tokens()))
    scopes = [list(map(int, read_counted_tokens())) for _ in range(int(next(tokens)))]
    factors = [
        Factor(scope, np.array(read_counted_tokens(), float).reshape([cardinalities[v] for v in scope]))
        for scope in scopes
    ]
    return UaiModel(is_bayesian, cardinalities, factors)


def read_evidence(path: Path) -> dict[int, int]:
    """Return the value of each observed variable. A leading sample count of 1 is optional."""
    numbers = list(map(int, path.read_text().split()))
    pairs = numbers[1 if len(numbers) % 2 else 2 :]
    return dict(zip(pairs[::2], pairs[1::2], strict=True))
