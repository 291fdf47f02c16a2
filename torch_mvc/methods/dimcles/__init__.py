"""DiMCLES and MCLES. `model` follows the paper, and `estimator` is what users call."""

from torch_mvc.methods.dimcles.estimator import MCLES, DiMCLES

__all__ = ["MCLES", "DiMCLES"]
