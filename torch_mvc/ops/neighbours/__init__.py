"""The one search for nearest neighbours, and the weighted links that are made from its answer."""

from torch_mvc.ops.neighbours.index import Nearest, NeighbourIndex
from torch_mvc.ops.neighbours.links import Links, adaptive_links, equal_links

__all__ = ["Links", "Nearest", "NeighbourIndex", "adaptive_links", "equal_links"]
