"""Posterior summaries and variance comparisons from thousands of independent Markov chains.

    fit = manychain.sample("probit", frame, response="type", prior_sd=10, keep_draws=True)
    fit.summary()
    manychain.compare("potts", "8x8", values=4, coupling=0.85, kernels=["gibbs", "zdnam"]).table()

Each function is a command of the manychain program, and each keyword is one of its options.
"""

from manychain._core import version as __version__
from manychain.commands import claims, compare, demo, devices, evaluate, exact, optimize, sample, simulate
from manychain.errors import CompileError, InputError, Interrupted, ManychainWarning, UntrustedResultWarning
from manychain.results import Claims, Comparison, Evaluation, Exact, Fit, Mode, Result, Simulation

__all__ = [
    "Claims",
    "Comparison",
    "CompileError",
    "Evaluation",
    "Exact",
    "Fit",
    "InputError",
    "Interrupted",
    "ManychainWarning",
    "Mode",
    "Result",
    "Simulation",
    "UntrustedResultWarning",
    "__version__",
    "claims",
    "compare",
    "demo",
    "devices",
    "evaluate",
    "exact",
    "optimize",
    "sample",
    "simulate",
]
