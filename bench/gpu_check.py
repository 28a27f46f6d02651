#!/usr/bin/env python3
"""Check and time a GPU with the binaries that `make gpu-bundle` gathered. It needs no network.

Rows are printed as they are measured, and appended to gpu-CARD.md in $OUT, or else in bench/results.
The processes' own output is in gpu-CARD.log. The exit status is 1 if any stage failed.
"""

import argparse
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gpu_stages import answers, ceilings, correctness, launch_shapes, rates, survey
from gpu_stages.context import Context
from timing import capture_output

ROOT = Path(__file__).resolve().parents[1]
Action = Callable[[Context], None]


@dataclass(frozen=True)
class Stage:
    name: str
    timeout: int
    run: Action
    start_compilation: Action | None = None  # called before the first stage, so as to overlap with it


STAGES = (
    Stage("conformance", 70, correctness.run_conformance),
    Stage("rates", 150, rates.run_rates, rates.start_peers),
    Stage("probes", 40, ceilings.run_probes),
    Stage("survey", 90, survey.run_survey, survey.start_header_compilation),
    Stage("shapes", 50, launch_shapes.run_launch_shapes),
    Stage("sanitizers", 50, correctness.run_sanitizers),
    Stage("answers", 100, answers.run_answers),
    Stage("claims", 20, correctness.run_claims),
)


class StageTimeout(BaseException):
    """Not an Exception, so that no handler inside a stage catches it."""


def raise_stage_timeout(*_: object) -> None:
    raise StageTimeout


def run_action(context: Context, action: Action, timeout: float) -> None:
    """Record any error or timeout as a failure. Helpers shared with the CPU benchmarks raise SystemExit."""
    try:
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            action(context)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except StageTimeout:
        context.write_line()
        context.record_failure(f"timed out after {timeout:.0f} s")
    except (Exception, SystemExit) as error:
        traceback.print_exc(file=context.log)
        context.write_line()
        context.record_failure(f"{type(error).__name__}: {str(error)[-180:]}")


def run_stages(context: Context, stages: list[Stage], total_timeout: float) -> list[str]:
    """Return the names of the stages that failed."""
    deadline = time.monotonic() + total_timeout
    failures: dict[str, list[str]] = {stage.name: [] for stage in stages}
    for stage in stages:
        if stage.start_compilation:
            context.failures = failures[stage.name]
            run_action(context, stage.start_compilation, 30)
    background_count = len(context.processes)
    for stage in stages:
        context.write_line(f"## {stage.name.capitalize()}\n")
        context.failures = failures[stage.name]
        start = time.monotonic()
        if start < deadline:
            run_action(context, stage.run, min(stage.timeout, deadline - start))
        else:
            context.record_failure(f"not run within the total timeout of {total_timeout:g} s")
        for process in context.processes[background_count:]:
            process.stop()
        context.write_failures()
        context.write_line(
            f"{'FAILED' if context.failures else 'Passed'} in {time.monotonic() - start:.0f} s.\n"
        )
    return [name for name, messages in failures.items() if messages]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = ", ".join(stage.name for stage in STAGES)
    parser.add_argument("bundle", type=Path, nargs="?", default=ROOT / "gpu-bundle")
    parser.add_argument("--only", default="", metavar="PATTERN", help=f"a regular expression over {names}")
    parser.add_argument("--data", type=Path, help="a directory to search for pima.csv, spam.csv and mite.csv")
    parser.add_argument("--timeout", type=float, default=355, help="seconds for all stages (%(default)s)")
    parser.add_argument("--cpu-survey", action="store_true", help="run the survey on the CPU too")
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu", help="cpu tests the check itself")
    parser.add_argument("--scale", type=float, default=1, help="a factor for chain counts and run lengths")
    args = parser.parse_args()
    args.stages = [stage for stage in STAGES if re.search(args.only, stage.name)]
    if not args.stages:
        parser.error(f"--only {args.only} matches none of {names}")
    if not (args.bundle / "bin/manychain").exists():
        parser.error(f"{args.bundle} has no bin/manychain; run 'make gpu-bundle' and copy the directory here")
    if args.data and not args.data.is_dir():
        parser.error(f"--data {args.data} is not a directory")
    return args


def query_card(device: str) -> list[str]:
    """Return the card's name and the driver's version."""
    if device == "cpu":
        return ["Dry run on the CPU", "none"]
    try:
        fields = capture_output(
            "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0"
        )
    except FileNotFoundError:
        sys.exit("nvidia-smi was not found; --device cpu runs the check without a GPU")
    return fields.strip().rsplit(", ", 1)


def main() -> int:
    args = parse_arguments()
    bundle = args.bundle.resolve()
    card, driver = query_card(args.device)
    os.environ["LD_LIBRARY_PATH"] = ":".join(
        filter(None, [str(bundle / "lib"), os.getenv("LD_LIBRARY_PATH")])
    )
    os.environ["MANYCHAIN_REQUIRE_GPU"] = "1"
    output_directory = Path(os.getenv("OUT") or ROOT / "bench/results")
    output_directory.mkdir(parents=True, exist_ok=True)
    stem = "gpu-" + re.sub(r"[^a-z0-9]+", "-", card.removeprefix("NVIDIA ").lower())
    commit_path = bundle / "commit"
    commit = commit_path.read_text().strip() if commit_path.exists() else "unknown"
    signal.signal(signal.SIGALRM, raise_stage_timeout)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the children are stopped
    with (
        tempfile.TemporaryDirectory() as scratch_directory,
        (output_directory / f"{stem}.md").open("w") as report,
        (output_directory / f"{stem}.log").open("w") as log,
    ):
        context = Context(
            bundle, args.device, args.scale, args.data, args.cpu_survey, Path(scratch_directory), report, log
        )
        context.write_line(
            f"# {card}\n\nCommit {commit}, {time.strftime('%F', time.gmtime())}, driver {driver}.\n"
        )
        try:
            failed_stages = run_stages(context, args.stages, args.timeout)
        finally:
            for process in context.processes:
                process.stop()
        context.write_line(f"Failed stages: {', '.join(failed_stages) or 'none'}.")
    return 1 if failed_stages else 0


if __name__ == "__main__":
    sys.exit(main())
