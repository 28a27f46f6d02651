"""Data in memory, as the tables, arrays or text that the engine reads."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manychain import _core
from manychain.errors import InputError

Column = tuple[str, NDArray[np.float64], list[str], bool]
MAX_EXACT_INTEGER = 2**53


def to_frame(value: Any, pair_names: list[str] | None = None) -> pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value
    if hasattr(value, "to_pandas"):
        return pd.DataFrame(value.to_pandas())
    if isinstance(value, Mapping):
        return pd.DataFrame({name: column if np.ndim(column) else [column] for name, column in value.items()})
    if np.ndim(value) == 0:
        raise InputError(f"give a path, a frame, a dict or an array, not a {type(value).__name__}")
    frame = pd.DataFrame(value)
    if isinstance(frame.columns, pd.RangeIndex):
        numbered = [f"x{j + 1}" for j in frame.columns]
        frame = frame.set_axis(pair_names if pair_names and len(numbered) == 2 else numbered, axis="columns")
    return frame


def append_response(predictors: Any, response: Any, name: str) -> pd.DataFrame:
    frame = to_frame(predictors)
    outcomes = to_frame(response)
    if outcomes.shape != (len(frame), 1):
        raise InputError(
            f"there are {len(frame)} rows of predictors, and the response has the shape {np.shape(response)}"
        )
    both_are_indexed = all(isinstance(part, pd.DataFrame | pd.Series) for part in (predictors, response))
    if both_are_indexed and not frame.index.equals(outcomes.index):
        raise InputError(
            "the predictors and the response have different indexes, so their rows may not match"
        )
    return pd.concat([frame, outcomes.set_axis(frame.index).set_axis([name], axis="columns")], axis="columns")


def to_column(name: object, series: "pd.Series[Any]") -> Column:
    kind = series.dtype.kind
    if kind == "c":
        raise InputError(f"column {name!r} holds complex numbers")
    if kind in "fiu":
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        if kind == "f" or not (np.abs(numbers) >= MAX_EXACT_INTEGER).any():
            return str(name), np.ascontiguousarray(numbers), [], False
    codes, levels = pd.factorize(series)
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    return str(name), np.where(codes < 0, np.nan, codes), [str(level) for level in levels], is_categorical


def parse_non_finite(value: object) -> object:
    """Converts Stan's strings for NaN and the infinities, in nested lists too."""
    if isinstance(value, list):
        return [parse_non_finite(entry) for entry in value]
    if isinstance(value, str) and value.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        return float(value)
    return value


def to_arrays(data: Any) -> dict[str, NDArray[np.float64]]:
    if not isinstance(data, Mapping | pd.DataFrame):
        raise InputError(f"a .hpp model takes a JSON file, a dict or a frame, not a {type(data).__name__}")
    arrays = {}
    for name, value in data.items():
        try:
            numbers = np.ma.asarray(value)
            if numbers.dtype.kind in "UO":
                numbers = np.ma.asarray(parse_non_finite(np.asarray(value, dtype=object).tolist()))
            array = np.ma.filled(numbers.astype(np.float64, casting="same_kind"), np.nan)
        except (TypeError, ValueError):
            raise InputError(
                f"{name!r} in the data is not a number or a rectangular array of numbers"
            ) from None
        arrays[str(name)] = np.asarray(array, order="C")
    return arrays


def to_json(keyword: str, value: object) -> str:
    def convert(item: object) -> object:
        if isinstance(item, Mapping):
            return dict(item)
        if isinstance(item, np.ndarray | np.generic | pd.Series | range):
            return np.asarray(item).tolist()
        raise InputError(f"{keyword} holds a {type(item).__name__}, which is not a number or an array")

    return json.dumps(value, default=convert)


def to_text(keyword: str, value: Any) -> str | bytes | None:
    """Returns the text of an input that the engine reads only in its file format, or else None."""
    if hasattr(value, "read") and not isinstance(value, pd.DataFrame):
        contents: str | bytes = value.read()
        return contents
    if keyword == "evidence" and isinstance(value, Mapping):
        return " ".join([str(len(value)), *(f"{variable} {state}" for variable, state in value.items())])
    if keyword == "init":
        if isinstance(value, pd.Series | pd.DataFrame):
            value = value.to_dict("records") if isinstance(value, pd.DataFrame) else value.to_dict()
        return to_json(keyword, value)
    if keyword == "at":
        value = value.to_numpy() if isinstance(value, pd.DataFrame) else value
        return to_json(keyword, value if isinstance(value, Mapping) else {"params_r": value})
    if keyword == "prior_covariance":
        matrix = pd.DataFrame(value)
        return matrix.to_csv(index=False, header=not isinstance(matrix.columns, pd.RangeIndex))
    return None


def make_source_name(keyword: str, value: object) -> str:
    """Names data in memory. An open file keeps its name, whose extension may select a format."""
    file_name = getattr(value, "name", None) if isinstance(value, io.IOBase) else None
    name = {"init": "the value of init", "at": "the value of at"}.get(keyword, f"the {keyword}")
    return f"{name} in {file_name}" if isinstance(file_name, str) else name


def convert_input(
    keyword: str, value: Any, model: str, response: str
) -> _core.Source | dict[str, NDArray[np.float64]]:
    """Converts the in-memory argument `keyword` to a source, or to the arrays of a .hpp model."""
    name = make_source_name(keyword, value)
    if (text := to_text(keyword, value)) is not None:
        return _core.Source.from_text(name, text.encode() if isinstance(text, str) else text)
    if model.endswith(".hpp") and keyword == "data":
        return to_arrays(value)
    if model in ("uai", "potts"):
        raise InputError(f"the {model} model cannot take a {type(value).__name__} as its {keyword}")
    if model == "network":
        frame = to_frame(value, ["from", "to"] if keyword == "data" else ["vertex", "detected"])
    elif model != "zip" and isinstance(value, tuple) and len(value) == 2:
        frame = append_response(value[0], value[1], response)
    else:
        frame = to_frame(value)
    return _core.Source.from_columns(name, [to_column(*item) for item in frame.items()])
