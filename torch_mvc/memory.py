"""Refusing a job that cannot fit, before it starts."""

import re
from pathlib import Path

import torch

from torch_mvc.errors import InputError

UNCHECKED_BYTES = 2**29  # too little to be worth asking the system
CGROUPS = Path("/sys/fs/cgroup")


def require_memory(n_bytes: float, device: torch.device, job: str, advice: str) -> None:
    if n_bytes > UNCHECKED_BYTES and n_bytes > (free := free_memory(device)):
        raise InputError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB, but {device} has {free / 1e9:,.1f} GB "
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
