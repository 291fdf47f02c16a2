"""Multi-view clustering on PyTorch."""

import importlib
from types import ModuleType

from torch_mvc import baselines
from torch_mvc.errors import InputError
from torch_mvc.methods.auto import AutoMVC
from torch_mvc.methods.base.loading import load
from torch_mvc.methods.dimcles import MCLES, DiMCLES
from torch_mvc.methods.dwmvc import DWMVC
from torch_mvc.methods.subspace_fusion import SubspaceFusion

__version__ = "0.7.0"
__all__ = [
    "DWMVC",
    "MCLES",
    "AutoMVC",
    "DiMCLES",
    "InputError",
    "SubspaceFusion",
    "baselines",
    "load",
]


def __getattr__(name: str) -> ModuleType:
    """`torch_mvc.explain` and `torch_mvc.tl` load on first use, as a fit needs neither."""
    if name not in ("explain", "tl"):
        raise AttributeError(f"module 'torch_mvc' has no attribute {name!r}")
    return importlib.import_module(f"torch_mvc.{name}")
