"""The time and the peak memory of a piece of work."""

import ctypes
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import torch

PROCESS = Path("/proc/self")


@dataclass
class Usage:
    seconds: float = 0
    peak_bytes: int | None = None  # beyond what was held before. None if the system does not tell.


@contextmanager
def measuring(device: torch.device) -> Iterator[Usage]:
    """The memory is the GPU's, or else that of the process, which only Linux reports."""
    usage, before = Usage(), _reset_peak(device)
    start = time.perf_counter()
    yield usage
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    usage.seconds = time.perf_counter() - start
    if before is not None:
        is_gpu = device.type == "cuda"
        peak = torch.cuda.max_memory_allocated(device) if is_gpu else _process_bytes("VmHWM")
        usage.peak_bytes = max(peak - before, 0)


def _reset_peak(device: torch.device) -> int | None:
    """Returns the bytes that are in use."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        return torch.cuda.memory_allocated(device)
    with suppress(OSError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or the reuse of freed memory would be missed
        (PROCESS / "clear_refs").write_text("5")
        return _process_bytes("VmRSS")
    return None


def _process_bytes(field: str) -> int:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", (PROCESS / "status").read_text())
    return 1024 * int(kilobytes)
