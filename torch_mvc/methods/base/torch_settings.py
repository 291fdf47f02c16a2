"""Shielding a fit from the torch settings of the program around it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def plain_torch(device: torch.device) -> Iterator[None]:
    """No gradients, no autocast, and float32 products in full precision. All is restored after."""
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        stack.enter_context(torch.autocast(device.type, enabled=False))
        stack.enter_context(_FULL_PRECISION)
        if device.type == "cuda" and hasattr(torch.backends, "python_native"):
            stack.enter_context(_PRECOMPILED_KERNELS)
        yield


class _ProcessWide:
    """A setting that all threads share. The first fit to start makes it and the last undoes it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self.setting, self.undo = setting, ExitStack()
        self.lock, self.n_fits = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if self.n_fits == 0:
                self.undo.enter_context(self.setting())
            self.n_fits += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.n_fits -= 1
            if self.n_fits == 0:
                self.undo.close()


@contextmanager
def _full_precision() -> Iterator[None]:
    """Turn off TF32 and bfloat16 products, whose rounding is far above the solvers' tolerances."""
    # Since torch 2.9 each backend has a switch of its own beside the general one. The general one
    # cannot be read while they contradict it, and writing it overwrites them.
    backends: list[Any] = []
    if hasattr(torch.backends, "fp32_precision"):
        backends = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]  # type: ignore[attr-defined]
    switches = [backend.fp32_precision for backend in backends]
    for backend in backends:
        backend.fp32_precision = "ieee"
    general = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(general)
        for backend, switch in zip(backends, switches, strict=True):
            backend.fp32_precision = "none"  # which inherits from torch.backends, as by default
            if backend.fp32_precision != switch:
                backend.fp32_precision = switch


_FULL_PRECISION = _ProcessWide(_full_precision)
# Recent versions of torch hand some batched products to Triton, which may lack its C compiler.
_PRECOMPILED_KERNELS = _ProcessWide(lambda: torch.backends.python_native.triton.disabled())  # type: ignore[attr-defined]
