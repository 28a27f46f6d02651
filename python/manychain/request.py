"""Builds the engine's request from a call's arguments."""

import os
from collections.abc import Mapping

from manychain import _core
from manychain.errors import InputError

SOURCE_KEYWORDS = ("data", "evidence", "inspections", "prior_covariance", "init", "at")


def is_in_memory(keyword: str, value: object) -> bool:
    return keyword in SOURCE_KEYWORDS and not isinstance(value, str | os.PathLike)


def format_argument(keyword: str, value: object) -> str:
    """The Python source of an argument. Data in memory appears as a variable named after its keyword."""
    if is_in_memory(keyword, value):
        return keyword
    return repr(os.fspath(value) if isinstance(value, os.PathLike) else value)


def format_call_prefix(command: str, arguments: Mapping[str, object]) -> str:
    """The call up to its seed, which the report appends."""
    keywords = [
        f"{name}={format_argument(name, value)}, " for name, value in arguments.items() if name != "seed"
    ]
    return f"manychain.{command}({''.join(keywords)}"


def make_request(command: str, **arguments: object) -> _core.Request:
    """`arguments` holds the model, the data and the options. None selects the default."""
    arguments = {name: value for name, value in arguments.items() if value is not None}
    if "format" in arguments:
        raise InputError("there is no option 'format'; call the result's render method")
    call_prefix = format_call_prefix(command, arguments)
    model = arguments.pop("model", "")
    if isinstance(kernels := arguments.get("kernels"), str):
        arguments["kernels"] = kernels.split(",")
    for name, value in arguments.items():
        if is_in_memory(name, value):
            from manychain.data import convert_input  # importing pandas takes longer than a small run

            model_name = os.fsdecode(model) if isinstance(model, os.PathLike) else str(model)
            arguments[name] = convert_input(name, value, model_name, str(arguments.get("response", "y")))
    data = arguments.pop("data", None)
    return _core.Request(command, model, data, arguments, call_prefix)
