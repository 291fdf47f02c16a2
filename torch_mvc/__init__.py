"""Multi-view clustering on PyTorch."""

from torch_mvc import baselines
from torch_mvc.errors import InputError
from torch_mvc.methods.auto import AutoMVC
from torch_mvc.methods.base.loading import load
from torch_mvc.methods.dimcles import MCLES, DiMCLES
from torch_mvc.methods.dwmvc import DWMVC
from torch_mvc.methods.subspace_fusion import SubspaceFusion

__version__ = "0.5.0"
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
