"""The stages that time nothing, and so run their processes in parallel."""

import re
from collections.abc import Iterator

from timing import CORES

from gpu_stages.context import Context
from gpu_stages.processes import Process

MAX_SHARD_COUNT = 7  # coprime to the 8 CUDA configurations, so that every shard gets some of each
SANITIZED_CONFIGURATION = "cuda_warps3_mixed"
COLLECTIVE_TESTS = ("*.DensityAnd*", "*.ResultsAreIndependentOfLaunch*", "*.ChainIsIndependentOf*")
SANITIZED_TESTS = {"synccheck": COLLECTIVE_TESTS, "racecheck": COLLECTIVE_TESTS, "memcheck": ("*",)}


def create_test_command(context: Context, gpu_filter: str) -> list[object]:
    test_filter = gpu_filter if context.device == "gpu" else "*.Philox*/baseline*"
    return [context.bundle / "bin/conformance-tests", "--gtest_brief=1", f"--gtest_filter={test_filter}"]


def count_passed_tests(context: Context, name: str, process: Process) -> int:
    """Wait for a GoogleTest process, and record a failure if any test failed or was skipped, or none ran."""
    exit_code = process.wait_for_exit()
    output = process.read_output()
    passed_count = sum(map(int, re.findall(r"\[  PASSED  \] (\d+) test", output)))
    failed_tests = re.findall(r"\[  FAILED  \] \S*?\.([\w/]+)", output)
    for test in failed_tests:
        context.record_failure(f"{test} failed")
    if "[  SKIPPED ]" in output:
        context.record_failure(f"{name} skipped tests")
    if exit_code != 0 and not failed_tests:
        context.record_failure(f"{name} exited with {exit_code}: {process.read_last_line()}")
    elif passed_count == 0 and not failed_tests:
        context.record_failure(f"{name} ran no tests")
    return passed_count


def run_conformance(context: Context) -> None:
    shard_count = min(MAX_SHARD_COUNT, len(CORES)) if context.device == "gpu" else 2
    shards = [
        context.start_process(
            *create_test_command(context, "*/cuda*"),
            environment={"GTEST_TOTAL_SHARDS": str(shard_count), "GTEST_SHARD_INDEX": str(index)},
        )
        for index in range(shard_count)
    ]
    passed_count = sum(count_passed_tests(context, f"shard {i}", shard) for i, shard in enumerate(shards))
    context.write_line(f"{passed_count} tests passed.\n")


def run_sanitizers(context: Context) -> None:
    processes = {
        tool: context.start_process(
            *("compute-sanitizer", "--error-exitcode", 9, "--tool", tool),
            *create_test_command(context, ":".join(f"{test}/{SANITIZED_CONFIGURATION}" for test in tests)),
        )
        for tool, tests in SANITIZED_TESTS.items()
    }

    def generate_rows() -> Iterator[list[object]]:
        for tool, process in processes.items():
            passed_count = count_passed_tests(context, tool, process)
            if refusal := re.search(r"Device not supported", process.read_output()):
                context.record_failure(f"{tool}: {refusal[0]}")
            yield [tool, process.read_last_line().lstrip("= ")[:80], passed_count]

    context.write_table(2, ["Tool", "Summary", "Tests passed"], generate_rows())


def run_claims(context: Context) -> None:
    processes = {
        command: context.start_process(context.program, command, "--device", context.device, "--seed", 1)
        for command in ("demo", "claims")
    }
    for command, process in processes.items():
        exit_code = process.wait_for_exit()
        context.write_line(f"`manychain {command}` exited with {exit_code}.\n")
        if exit_code != 0:
            context.record_failure(f"{command}: {process.read_last_line()}")
