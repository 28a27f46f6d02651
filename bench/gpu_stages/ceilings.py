"""The rates of the minimal CUDA kernels in bench/probes, which bound what the full samplers can reach."""

import sys
from pathlib import Path

from gpu_stages.context import Context

SCRIPT = Path(__file__).resolve().parents[1] / "probes/run_probes.py"


def run_probes(context: Context) -> None:
    context.wait_until_idle(20)
    context.write_line("Billions of rows or updates a second. A shape is warps (w) and 16-chain tiles (t).\n")
    process = context.start_process(sys.executable, SCRIPT, has_pipe=True)
    context.write_table(
        3, ["Probe", "Rate by shape", "Results", "Chains", "Best"], iter(process.read_json, None)
    )
