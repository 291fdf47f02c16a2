"""Multi-view clustering on PyTorch."""

from torch_mvc.errors import InputError
from torch_mvc.methods.dimcles import MCLES, DiMCLES

__version__ = "0.1.0"
__all__ = ["MCLES", "DiMCLES", "InputError"]
