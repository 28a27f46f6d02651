"""Waiting for a run: its progress bar, Ctrl-C, and its warnings."""

import sys
import warnings
from typing import TypeVar

from manychain import _core
from manychain.errors import Interrupted, ManychainWarning, UntrustedResultWarning
from manychain.results import Result

PROGRESS_DELAY_SECONDS = 0.3  # a quick run shows no bar
POLL_INTERVAL_SECONDS = 0.1
STOP_TIMEOUT_SECONDS = 0.8
UNINTERRUPTIBLE_PHASES = ("reading", "compiling")

ResultT = TypeVar("ResultT", bound=Result)


def wait_with_bar(task: _core.Task) -> None:
    with warnings.catch_warnings(action="ignore"):  # of a notebook without widgets, where a text bar serves
        from tqdm.auto import tqdm
    with tqdm(total=1, leave=False, bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed}") as bar:
        while not task.wait(POLL_INTERVAL_SECONDS):
            phase, bar.n = task.get_progress()
            bar.set_description_str(phase)


def wait(task: _core.Task, progress: bool | None) -> None:
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if progress and sys.stderr is not None and not task.wait(PROGRESS_DELAY_SECONDS):
        wait_with_bar(task)
    while not task.wait(POLL_INTERVAL_SECONDS):
        pass


def stop(task: _core.Task) -> bool:
    """Returns whether the task has finished. If not, it has no chains to save, and stays detached."""
    task.stop()
    if not task.wait(STOP_TIMEOUT_SECONDS) and task.get_progress()[0] in UNINTERRUPTIBLE_PHASES:
        return False
    wait(task, progress=False)
    return True


def emit_warnings(result: Result) -> None:
    stack_level = 4
    if result.converged:
        for message in result.warnings:
            warnings.warn(message, ManychainWarning, stacklevel=stack_level)
    else:
        text = " ".join(["THIS RESULT IS NOT TO BE TRUSTED:", *result.warnings])
        warnings.warn(text, UntrustedResultWarning, stacklevel=stack_level)


def run(result_type: type[ResultT], request: _core.Request, progress: bool | None) -> ResultT:
    task = _core.Task(request)
    try:
        wait(task, progress)
    except KeyboardInterrupt:
        interruption = Interrupted()
        if stop(task) and task.has_result():
            interruption = Interrupted("what there is so far is in this exception's result")
            interruption.result = result_type(task)
        raise interruption from None
    try:
        task.rethrow_exception()
    except OSError as error:
        if task.has_result():
            error.__dict__["result"] = result_type(task)
            error.add_note("The run itself is whole, and is in this exception's result.")
        raise
    result = result_type(task)
    emit_warnings(result)
    return result
