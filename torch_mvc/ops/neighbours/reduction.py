"""When wide views are searched in their leading principal components."""

from torch_mvc.ops.fit_scaler import is_mostly_zeros
from torch_mvc.ops.neighbours.index import search_in_force
from torch_mvc.ops.samples import Samples

SEARCH_COMPONENTS, ROWS_PER_COMPONENT = 128, 40  # the axes are found on that many random rows


def suit_components(samples: Samples, rank: int = SEARCH_COMPONENTS) -> bool:
    """Whether the search is approximate anyway, and the views are dense and over twice as wide."""
    n, width = len(samples), sum(view.shape[1] for view in samples.views)
    if width <= 2 * rank or search_in_force().is_exact(n, n, width):
        return False
    return not any(is_mostly_zeros(*view) for view in samples.each_view())
