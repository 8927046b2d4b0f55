"""Timing helpers that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

COMMAND = (sys.executable, "-m", "craspell")


class ProcessCost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:8.1f} s{self.cpu_seconds:8.1f} CPU s{self.peak_megabytes:7.0f} MB"


def measure_seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_process(command: Sequence[str | os.PathLike], expected_statuses: Container[int] = (0,)) -> ProcessCost:
    """Unix only. On Linux the peak is never below that of this process, so call it before loading a model."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    elapsed = time.perf_counter() - start
    if (exit_status := os.waitstatus_to_exitcode(status)) not in expected_statuses:
        raise SystemExit(f"{command} exited with status {exit_status}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return ProcessCost(elapsed, usage.ru_utime + usage.ru_stime, megabytes)
