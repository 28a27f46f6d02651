"""Figures of results, in matplotlib."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot, ticker
from matplotlib.figure import Figure

from manychain.draws import Draws
from manychain.errors import InputError

DEFAULT_PANEL_COUNT = 8
DEFAULT_INTERVAL_COUNT = 40
TRACE_COUNT = 4
BIN_COUNT = 60


def select_quantities(
    available: Iterable[str], requested: Sequence[str] | None, default_count: int
) -> list[str]:
    names = list(dict.fromkeys(available))
    if requested is None:
        return names[:default_count]
    requested = [requested] if isinstance(requested, str) else list(requested)
    for name in requested:
        if name not in names:
            raise InputError(f"there is no quantity {name!r}")
    return requested


def make_panels(rows: int, columns: int, row_inches: float, **options: Any) -> tuple[Figure, Any]:
    return pyplot.subplots(
        rows, columns, figsize=(9, 0.6 + rows * row_inches), squeeze=False, layout="constrained", **options
    )


def plot_intervals(summary: pd.DataFrame, quantities: Sequence[str] | None) -> Figure:
    shown = summary.loc[select_quantities(summary.index, quantities, DEFAULT_INTERVAL_COUNT)]
    figure, ((axes,),) = make_panels(1, 1, 0.4 + 0.3 * len(shown))
    positions = np.arange(len(shown))
    axes.hlines(positions, shown["q05"], shown["q95"])
    axes.plot(shown["mean"], positions, "o")
    axes.set_yticks(positions, shown.index, parse_math=False)
    axes.set(xlabel="mean, and 5% to 95%", ylim=(len(shown) - 0.5, -0.5))
    return figure


def plot_densities_and_traces(draws: Draws, quantities: Sequence[str] | None) -> Figure:
    names = select_quantities(draws.names, quantities, DEFAULT_PANEL_COUNT)
    figure, rows = make_panels(len(names), 2, 1.5)
    weights = draws.weights
    for name, (density, trace) in zip(names, rows, strict=True):
        values = draws[name].ravel()
        low, high = np.nanquantile(values, [0.0005, 0.9995])
        bins = np.linspace(low, high, BIN_COUNT + 1)
        if low == high or np.array_equal(values, values.round()):
            bins = np.arange(low - 0.5, high + 1 + (high - low) // BIN_COUNT, 1 + (high - low) // BIN_COUNT)
        density.hist(values, bins, weights=None if weights is None else weights.ravel(), density=True)
        density.set_title(name, loc="left", parse_math=False)
        density.set_yticks([])
        trace.plot(draws[name][:: max(1, len(draws.values) // TRACE_COUNT)][:TRACE_COUNT].T, linewidth=0.8)
    rows[-1, 1].set_xlabel(f"draw, in {min(TRACE_COUNT, len(draws.values))} of {len(draws.values)} chains")
    return figure


def plot_ratios(table: pd.DataFrame, quantities: Sequence[str] | None) -> Figure:
    names = select_quantities(table["quantity"], quantities, DEFAULT_PANEL_COUNT)
    figure, rows = make_panels(
        len(names), 2, 0.6 + 0.3 * len(table) / table["quantity"].nunique(), sharex="col"
    )
    for name, pair in zip(names, rows, strict=True):
        subset = table[table["quantity"] == name]
        positions = np.arange(len(subset))
        for axes, ratio in zip(pair, ("ratio", "ratio_per_second"), strict=True):
            axes.axvline(1, color="grey", linewidth=0.8)
            axes.hlines(positions, subset[f"{ratio}_low"], subset[f"{ratio}_high"])
            axes.plot(subset[ratio], positions, "o")
            axes.set(xscale="log", yticks=[], ylim=(len(subset) - 0.5, -0.5))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        labels = [
            kernel if thin == 1 else f"{kernel}, thin {thin}"
            for kernel, thin in zip(subset["kernel"], subset["thin"], strict=True)
        ]
        pair[0].set_yticks(positions, labels, parse_math=False)
        pair[0].set_title(name, loc="left", parse_math=False)
    for axes, unit in zip(rows[-1], ("step", "second"), strict=True):
        axes.set_xlabel(f"variance ratio per {unit} (below 1 is better)")
        low, high = axes.get_xlim()
        if high < 30 * low:
            axes.set_xticks(
                [tick for tick in ticker.MaxNLocator(5).tick_values(low, high) if low <= tick <= high]
            )
    return figure
