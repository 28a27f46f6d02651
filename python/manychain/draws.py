"""A fit's draws as arrays."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manychain import _core


@dataclass(frozen=True, eq=False)
class Draws:
    """`values` is [chain, draw, quantity], and each of the `statistics` is [chain, draw]."""

    names: list[str]
    values: NDArray[np.float64] = field(repr=False)
    statistics: dict[str, NDArray[np.float64]] = field(repr=False)

    @staticmethod
    def read(source: _core.Draws) -> Draws:
        values = np.empty((source.chains, source.per_chain, len(source.quantities)))
        statistics = np.empty((source.chains, source.per_chain, len(source.statistics)))
        source.read(values, statistics)
        return Draws(
            source.quantities,
            values,
            dict(zip(source.statistics, np.moveaxis(statistics, 2, 0), strict=True)),
        )

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """One quantity, as [chain, draw]."""
        if name not in self.names:
            raise KeyError(name)
        return self.values[:, :, self.names.index(name)]

    @property
    def weights(self) -> NDArray[np.float64] | None:
        """As [chain, draw], adding up to 1; None unless the kernel is a weighted one.

        They are equal unless `sample` was called with `weighted_draws=True`.
        """
        if "log_weight" not in self.statistics:
            return None
        weights: NDArray[np.float64] = np.exp(
            self.statistics["log_weight"] - self.statistics["log_weight"].max()
        )
        return weights / float(weights.sum())

    def to_frame(self) -> pd.DataFrame:
        """A row for each draw, indexed by chain and draw, with any .log_weight last."""
        index = pd.MultiIndex.from_product(
            [range(size) for size in self.values.shape[:2]], names=["chain", "draw"]
        )
        frame = pd.DataFrame(self.values.reshape(len(index), len(self.names)), index, self.names)
        if "log_weight" in self.statistics:
            frame[".log_weight"] = self.statistics["log_weight"].ravel()
        return frame
