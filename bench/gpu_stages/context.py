"""What a stage is given: the options, the report, and a way to start processes."""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from timing import PEERS, table

from gpu_stages.processes import Process, ProcessError

MAX_MESSAGE_LENGTH = 200
MAX_PRINTED_FAILURE_COUNT = 6


@dataclass
class Peer:
    """A script of bench/peers that compiles, prints its platform, and then answers requests."""

    process: Process
    device: str
    is_ready: bool = False
    error: str | None = None

    def wait_until_ready(self, deadline: float) -> None:
        if self.is_ready or self.error:
            return
        try:
            platform = self.process.read_json(max(0, deadline - time.monotonic()))["platform"]
        except ProcessError as error:
            self.error = f"missing ({error})" if "ModuleNotFoundError" in str(error) else str(error)
            return
        self.is_ready = platform == self.device
        if not self.is_ready:
            self.error = f"ran on the {platform}, expected the {self.device}"

    def send_request(self, line: str, timeout: float) -> Any:
        if not self.error:
            try:
                return self.process.send_request(line, timeout)
            except ProcessError as error:
                self.error = str(error)
        raise ProcessError(self.error)


@dataclass
class Context:
    bundle: Path
    device: str
    scale: float
    data_directory: Path | None
    has_cpu_survey: bool
    scratch_directory: Path
    report: TextIO
    log: TextIO
    processes: list[Process] = field(default_factory=list)
    peers: dict[str, Peer] = field(default_factory=dict)
    background_commands: dict[str, Process] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)  # of the current stage

    @property
    def program(self) -> Path:
        return self.bundle / "bin/manychain"

    def scale_count(self, count: int, minimum: int = 16) -> int:
        return max(minimum, round(count * self.scale))

    def start_process(
        self, *command: object, has_pipe: bool = False, environment: dict[str, str] | None = None
    ) -> Process:
        self.processes.append(Process(command, self.log, has_pipe, environment))
        return self.processes[-1]

    def start_peer(self, name: str, script: str, arguments: Sequence[object]) -> Peer:
        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OPENBLAS_NUM_THREADS": "1"}
        if self.device == "cpu":
            environment["JAX_PLATFORMS"] = "cpu"
        process = self.start_process(
            sys.executable, PEERS / script, *arguments, has_pipe=True, environment=environment
        )
        self.peers[name] = Peer(process, self.device)
        return self.peers[name]

    def wait_until_idle(self, timeout: float) -> None:
        """Call before timing, since compilation uses the device too. What exceeds timeout is stopped."""
        start = time.monotonic()
        for peer in self.peers.values():
            peer.wait_until_ready(start + timeout)
        for name, process in self.background_commands.items():
            try:
                process.wait_for_exit(max(0, start + timeout - time.monotonic()))
            except ProcessError as error:
                self.record_failure(f"{name}: {error}")
        if (seconds := time.monotonic() - start) >= 1:
            self.write_line(f"Waited {seconds:.0f} s for compilation.\n")

    def write_line(self, line: str = "") -> None:
        print(line, flush=True)
        print(line, file=self.report, flush=True)

    def write_table(self, text_column_count: int, header: list[str], rows: Iterable[list[object]]) -> None:
        for line in table(text_column_count, header, rows):
            self.write_line(line)

    def record_failure(self, message: str) -> None:
        if message not in self.failures:
            self.failures.append(message)
            print(f"== failure: {message}", file=self.log, flush=True)

    def write_failures(self) -> None:
        for message in self.failures[:MAX_PRINTED_FAILURE_COUNT]:
            self.write_line(f"- {' '.join(message.split())[:MAX_MESSAGE_LENGTH]}")
        if len(self.failures) > MAX_PRINTED_FAILURE_COUNT:
            self.write_line(f"- {len(self.failures) - MAX_PRINTED_FAILURE_COUNT} more are in the log")
        if self.failures:
            self.write_line()
