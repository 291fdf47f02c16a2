"""Subspace fusion. `model` follows the paper, and `estimator` is what users call."""

from torch_mvc.methods.subspace_fusion.estimator import SubspaceFusion

__all__ = ["SubspaceFusion"]
