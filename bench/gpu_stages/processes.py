"""Child processes that run concurrently with the check, and that it can stop together with their children."""

import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TextIO


class ProcessError(Exception):
    pass


class Process:
    """Standard error goes to the log. So does standard output, unless has_pipe keeps it for JSON lines."""

    def __init__(
        self,
        command: Sequence[object],
        log: TextIO,
        has_pipe: bool = False,
        environment: dict[str, str] | None = None,
    ) -> None:
        self.command = [str(argument) for argument in command]
        self.is_stopped = False
        self._log = log
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (open for the object's lifetime)
        self._child = subprocess.Popen(
            self.command,
            bufsize=0,  # so that select sees every unread byte
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if has_pipe else self._output,
            stderr=self._output,
            env=os.environ | (environment or {}),
            process_group=0,
        )

    def read_output(self) -> str:
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def read_last_line(self) -> str:
        return self.read_output().strip().rpartition("\n")[2]

    def wait_for_exit(self, timeout: float | None = None) -> int:
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.stop()
            raise ProcessError("timed out") from None

    def read_json(self, timeout: float | None = None) -> Any:
        """Return the next JSON line of standard output. After an exit or a timeout, raise ProcessError."""
        assert self._child.stdout
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            remaining = None if deadline is None else max(0, deadline - time.monotonic())
            if not select.select([self._child.stdout], [], [], remaining)[0]:
                self.stop()
                raise ProcessError("timed out")
            line = self._child.stdout.readline()
            if not line:
                exit_code = self.wait_for_exit(5)
                self.stop()
                raise ProcessError(f"exit {exit_code}: {self.read_last_line()}")
            with suppress(ValueError):  # a library's own message
                return json.loads(line)

    def send_request(self, line: str, timeout: float | None = None) -> Any:
        assert self._child.stdin
        with suppress(BrokenPipeError):  # read_json reports the exit
            self._child.stdin.write(f"{line}\n".encode())
        return self.read_json(timeout)

    def stop(self) -> None:
        if self.is_stopped:
            return
        self.is_stopped = True
        if self._child.returncode is None:  # not yet reaped, so its id still names its own process group
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        print(f"== {' '.join(self.command)}\n{self.read_output()}", file=self._log, flush=True)
