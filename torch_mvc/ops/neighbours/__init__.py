"""The one search for nearest neighbours, and the weighted links that are made from its answer."""

from torch_mvc.ops.neighbours.exact import TIE, Nearest
from torch_mvc.ops.neighbours.index import NeighbourIndex
from torch_mvc.ops.neighbours.links import Links, adaptive_links, equal_links

__all__ = ["TIE", "Links", "Nearest", "NeighbourIndex", "adaptive_links", "equal_links"]
