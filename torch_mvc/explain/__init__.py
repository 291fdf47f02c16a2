"""What the clusters are and whether they matter, as pandas tables."""

from torch_mvc.explain.association_table import associations
from torch_mvc.explain.marker_table import markers
from torch_mvc.explain.support_table import view_support

__all__ = ["associations", "markers", "view_support"]
