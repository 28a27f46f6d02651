"""Draws as the xarray DataTree that ArviZ 1.x reads."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from manychain import _core
from manychain.draws import Draws

try:
    import xarray
except ImportError as error:
    raise ImportError("to_arviz needs xarray: pip install 'manychain[arviz]'") from error

SAMPLE_DIMENSIONS = ("chain", "draw")


def parse_axes(labels: list[str]) -> list[list[int]] | list[list[str]]:
    """Whole numbers that fill a grid in row order give its axes. Any other labels make one axis."""
    if all(re.fullmatch(r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", label) for label in labels):
        indices = [tuple(map(int, label.split(","))) for label in labels]
        axes = [list(dict.fromkeys(axis)) for axis in zip(*indices, strict=False)]
        if list(itertools.islice(itertools.product(*axes), len(indices) + 1)) == indices:
            return axes
    return [labels]


def group_by_variable(names: list[str]) -> dict[str, dict[str | None, int]]:
    """For each variable, the column of each label: theta[1] and theta[2] belong to theta."""
    name_set = set(names)
    variables: dict[str, dict[str | None, int]] = {}
    for column, name in enumerate(names):
        match = re.fullmatch(r"([^\[]+)\[(.+)\]", name)
        stem, label = match.groups() if match and match[1] not in name_set else (name, None)
        variables.setdefault(stem, {})[label] = column
    return variables


def make_unique_name(name: str, used_names: set[str]) -> str:
    """A tree's names may hold no slash, and a variable may not share its name with a dimension."""
    name = name.replace("/", "_")
    while name in used_names:
        name += "_"
    used_names.add(name)
    return name


def make_data_tree(draws: Draws, run: Mapping[str, Any]) -> xarray.DataTree:
    shape = draws.values.shape[:2]
    sample_coordinates = {name: np.arange(size) for name, size in zip(SAMPLE_DIMENSIONS, shape, strict=True)}
    used_names = set(SAMPLE_DIMENSIONS)
    variables = {}
    coordinates: dict[str, Any] = dict(sample_coordinates)
    for stem, columns in group_by_variable(draws.names).items():
        name = make_unique_name(stem, used_names)
        axes = [] if None in columns else parse_axes([str(label) for label in columns])
        dimensions = [make_unique_name(f"{name}_dim_{i}", used_names) for i in range(len(axes))]
        coordinates.update(zip(dimensions, axes, strict=True))
        values = draws.values[:, :, list(columns.values())].reshape(*shape, *map(len, axes))
        variables[name] = ((*SAMPLE_DIMENSIONS, *dimensions), values)
    statistics = {
        name: (SAMPLE_DIMENSIONS, values > 0 if name == "diverging" else values)
        for name, values in draws.statistics.items()
    }
    attributes = {
        "inference_library": "manychain",
        "inference_library_version": _core.version,
        "model": run["model"],
        "kernel": run["kernel"],
        "seed": str(run["seed"]),
    }
    return xarray.DataTree.from_dict(
        {
            "posterior": xarray.Dataset(variables, coordinates, attributes),
            "sample_stats": xarray.Dataset(statistics, sample_coordinates, attributes),
        }
    )
