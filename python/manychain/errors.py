"""The exceptions and warnings of the package."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from manychain.results import Result


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause."""


class CompileError(InputError):
    """A model or kernel header that fails to compile."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run. `result` is what it had so far, if it had any estimates."""

    result: Result | None = None


class ManychainWarning(UserWarning):
    """Something to know about the data or the run."""


class UntrustedResultWarning(ManychainWarning):
    """The run did not converge or did not reach its precision."""


# Python would show a repeated warning only once. The user's own filters come first.
warnings.filterwarnings("always", category=UntrustedResultWarning, append=True)
