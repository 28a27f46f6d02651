"""What the commands return."""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from manychain import _core
from manychain.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import xarray
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    from manychain.draws import Draws

MAX_NOTEBOOK_ROWS = 60


def rows_to_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """With an interval as two columns, named as in the program's CSV, and NaN for what does not exist."""
    import pandas as pd

    columns: dict[str, list[Any]] = {}
    for key in rows[0] if rows else ():
        if (stem := key.removesuffix("_interval")) == key:
            columns[key] = [float("nan") if row[key] is None else row[key] for row in rows]
        else:
            for end, name in enumerate(("low", "high")):
                columns[f"{stem}_{name}"] = [row[key][end] if row[key] else float("nan") for row in rows]
    return pd.DataFrame(columns)


class Result:
    """A command's result. If `converged` is false, `warnings` says why it is not to be trusted.

    `partial` is true if the run was interrupted. Printing a result shows what the program would print.
    """

    def __init__(self, task: _core.Task) -> None:
        self._task = task
        self.converged, self.partial, self.warnings = task.get_diagnostics()

    def render(self, format: Literal["table", "json", "csv", "markdown", "latex"] = "table") -> str:
        """The program's output in that format."""
        if format not in _core.Format.__members__:
            raise InputError(f"the format is one of {', '.join(_core.Format.__members__)}, not {format!r}")
        return self._task.render(_core.Format[format])

    def to_dict(self) -> dict[str, Any]:
        """The program's JSON."""
        document: dict[str, Any] = json.loads(self.render("json"))
        return document

    @cached_property
    def _document(self) -> dict[str, Any]:
        return self.to_dict()

    @cached_property
    def run(self) -> dict[str, Any]:
        """The record of the run: the model's facts, and any chains, steps, seed and times."""
        return dict(self._document["run"])

    def table(self) -> pd.DataFrame:
        """The main table."""
        return rows_to_frame(self._document["quantities"]).set_index("name").rename_axis("quantity")

    def __repr__(self) -> str:
        return self.render() + "".join(f"warning: {warning}\n" for warning in self.warnings)

    def _repr_html_(self) -> str:
        lines = [f"{fact['label']}: {fact['text']}" for fact in self.run["facts"]]
        if "chains" in self.run:
            lines.append(
                "{model}, {kernel}: {chains} chains of {steps} steps, seed {seed}".format(**self.run)
            )
        banner = "" if self.converged else '<p style="color:#d32f2f"><b>NOT TO BE TRUSTED</b></p>'
        # MathJax would read the text between two dollar signs as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            + banner
            + f"<p>{'<br>'.join(html.escape(line) for line in [*self.warnings, *lines])}</p>"
            + self.table()
            .dropna(axis="columns", how="all")
            .to_html(max_rows=MAX_NOTEBOOK_ROWS, float_format="{:.5g}".format)
            + "</div>"
        )


class Fit(Result):
    """The result of `sample`."""

    def summary(self) -> pd.DataFrame:
        """Each quantity's mean, sd, standard error, effective sample size, nested R-hat and quantiles."""
        return self.table()

    def _read_draws(self, weighted: bool) -> Draws:
        from manychain.draws import Draws

        source = self._task.get_draws(weighted)
        if source is None:
            raise InputError("no draws were kept; call sample with keep_draws=True")
        return Draws.read(source)

    @cached_property
    def draws(self) -> Draws:
        """The draws, if `keep_draws` or `draws` was given.

        Those of a weighted kernel are resampled to equal weights, unless `weighted_draws` was given.
        """
        return self._read_draws(self._task.requests_weighted_draws())

    def to_arviz(self, resample: bool = True) -> xarray.DataTree:
        """The draws for ArviZ 1.x, in the groups posterior and sample_stats.

        ArviZ knows no weights, so weighted draws are resampled. Without `resample` they stay as they are,
        and sample_stats has their log_weight.
        """
        from manychain.trees import make_data_tree

        return make_data_tree(self._read_draws(weighted=not resample), self.run)

    def plot(self, quantities: Sequence[str] | None = None) -> Figure:
        """Densities and traces if draws were kept, or else intervals. By default, of the first quantities."""
        from manychain import plots

        if self._task.get_draws(False) is None:
            return plots.plot_intervals(self.summary(), quantities)
        return plots.plot_densities_and_traces(self._read_draws(weighted=True), quantities)


class Comparison(Result):
    """The result of `compare`."""

    def table(self) -> pd.DataFrame:
        """A row for each quantity, kernel and stride. A ratio below 1 is better than the first kernel."""
        return rows_to_frame(self._document["rows"])

    def orderings(self) -> pd.DataFrame:
        """Which kernel dominates which, where the state space is small enough to tell."""
        return rows_to_frame(self._document["orderings"])

    @property
    def conclusions(self) -> list[str]:
        """What the table shows, in words."""
        return [conclusion["text"] for conclusion in self._document["conclusions"]]

    def plot(self, quantities: Sequence[str] | None = None) -> Figure:
        """The ratios per step and per second, with their 95% intervals."""
        from manychain import plots

        return plots.plot_ratios(self.table(), quantities)


class Exact(Result):
    """The result of `exact`. Its table has each quantity's mean, and its value at the mode."""

    @property
    def log_partition(self) -> float:
        """The log of the sum of the weights of all states."""
        return float(self._document["log_partition"])

    @property
    def mode(self) -> dict[str, int]:
        """A most probable state."""
        return dict(self._document["mode"])


class Mode(Result):
    """The result of `optimize`. Its table has each quantity's estimate."""


class Evaluation(Result):
    """The result of `evaluate`. A value that is not finite is NaN."""

    def table(self) -> pd.DataFrame:
        """A row for each point, with the columns log_density and gradient[NAME]."""
        import pandas as pd

        columns = ["log_density", *(f"gradient[{name}]" for name in self._document["parameters"])]
        rows = [[point["log_density"], *point["gradient"]] for point in self._document["points"]]
        return pd.DataFrame(rows, columns=columns, dtype=float)

    @property
    def log_density(self) -> NDArray[np.float64]:
        """As [point]."""
        return self.table().to_numpy()[:, 0]

    @property
    def gradient(self) -> NDArray[np.float64]:
        """As [point, coordinate]."""
        return self.table().to_numpy()[:, 1:]


class Claims(Result):
    """The result of `claims`."""

    def table(self) -> pd.DataFrame:
        """A row for each claim, with its theory, measurement and verdict."""
        return rows_to_frame(self._document["claims"])


@dataclass(frozen=True)
class Simulation:
    """The result of `simulate`. For uai, `data` is the text of a file: wrap it in io.StringIO to use it."""

    data: pd.DataFrame | str
    inspections: pd.DataFrame | None
    truth: pd.Series[float]
    seed: int
