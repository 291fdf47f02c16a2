"""Refusing a job that cannot fit, before it starts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from torch_mvc.errors import InputError
from torch_mvc.ops.tuning import tuned, tuning

CGROUPS = Path("/sys/fs/cgroup")
BLOCK_SHARE = 0.5  # of the memory that a job leaves free. The rest allows for a low estimate.


@contextmanager
def memory_budget(
    n_bytes: float, itemsize: int, device: torch.device, job: str, advice: str
) -> Iterator[None]:
    """Run a job that keeps `n_bytes` of data, with blocks of work that fit in what is left."""
    settings = tuning(device)
    if n_bytes + settings.block_bytes(itemsize) > settings.unchecked_bytes:
        settings = settings.within(BLOCK_SHARE * (free_memory(device) - n_bytes), itemsize)
        require_memory(n_bytes + settings.block_bytes(itemsize), device, job, advice)
    with tuned(device, settings):
        yield


def require_memory(n_bytes: float, device: torch.device, job: str, advice: str) -> None:
    if n_bytes > tuning(device).unchecked_bytes and n_bytes > (free := free_memory(device)):
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:,.2f} GB, but {device} has {free / 1e9:,.2f} GB "
            f"free. {advice}"
        )


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    return min([free, *(limit - psutil.Process().memory_info().rss for limit in _cgroup_limits())])


def _cgroup_limits() -> list[int]:
    """Containers and Slurm jobs on Linux may have less than the machine."""
    own = Path("/proc/self/cgroup")
    found = re.search(r"^0::/(.*)", own.read_text() if own.exists() else "", re.MULTILINE)
    group = Path(found[1] if found else "")
    files = (CGROUPS / folder / "memory.max" for folder in (group, *group.parents))
    limits = (file.read_text().strip() for file in files if file.is_file())
    return [int(limit) for limit in limits if limit != "max"]
