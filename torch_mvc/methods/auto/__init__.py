"""AutoMVC: several clusterings, weighed without labels by what each says about the views."""

from torch_mvc.methods.auto.estimator import AutoMVC

__all__ = ["AutoMVC"]
