"""Which of its nearest samples a sample may be written as a combination of."""

from torch import Tensor

from torch_mvc.ops.neighbours import TIE, Nearest

# A candidate is at most this many times as far away as the 7th nearest sample that is no copy.
REACH, REACH_NEIGHBOUR = 2, 7


def in_reach(nearest: Nearest) -> Tensor:
    """A mask of the neighbours that come before any wide gap.

    Rows that keep their size need it. Unlike on a sphere, a small cluster that lies between two
    others is then a combination of those.
    """
    distances = nearest.distances
    copies = (distances <= TIE).sum(1, keepdim=True)
    slot = (copies + REACH_NEIGHBOUR - 1).clamp_max(distances.shape[1] - 1)
    return distances <= REACH**2 * distances.gather(1, slot).clamp_min(TIE)
