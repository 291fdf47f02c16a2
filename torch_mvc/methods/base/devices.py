"""Choosing a device that works."""

import warnings

import torch

from torch_mvc.errors import InputError, first_line
from torch_mvc.methods.base.torch_settings import plain_torch


def choose_device(device: str | torch.device) -> tuple[torch.device, list[str]]:
    """The named device, and a note if "auto" had to pass over a GPU that does not work."""
    if device == "auto":
        if not torch.cuda.device_count():
            return torch.device("cpu"), []
        if fault := _gpu_fault(torch.device("cuda")):
            return torch.device("cpu"), [f"Using the CPU, because {fault}"]
        return torch.device("cuda"), []

    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (":" in str(device) and not index.isdecimal()):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    if kind == "cuda":
        count = torch.cuda.device_count()
        if int(index or 0) >= count:
            fault = f"PyTorch {torch.__version__} finds {count or 'no'} CUDA GPU"
            fault += "s." if count > 1 else "."
        else:
            fault = _gpu_fault(torch.device(device))
        if fault:
            raise InputError(
                f"device={device} was requested, but {fault} Use device=cpu or device=auto."
            )
    return torch.device(device), []


def _gpu_fault(device: torch.device) -> str | None:
    """Why a GPU that torch counts cannot compute, as with an old driver or an unsupported chip."""
    try:
        with warnings.catch_warnings(), plain_torch(device):
            warnings.filterwarnings("ignore", module="torch.cuda")  # they would repeat the error
            ones = torch.ones(2, 2, device=device)
            (ones @ ones).sum().item()
    except Exception as error:  # torch raises several unrelated types here
        return f"PyTorch {torch.__version__} cannot use the GPU: {first_line(error)}."
    return None
