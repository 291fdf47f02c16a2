"""DWMVC. `model` follows the paper, and `estimator` is what users call."""

from torch_mvc.methods.dwmvc.estimator import DWMVC

__all__ = ["DWMVC"]
