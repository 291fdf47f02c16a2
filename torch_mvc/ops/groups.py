"""Whether the values of a single feature fall into groups, and how wide those groups are."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.ops.blocks import row_blocks

BIN_COUNTS = (8, 16, 32)  # coarse bins find a group of few samples, and fine ones a narrow valley
VALLEY_DEPTH = 4  # a valley holds less than a quarter as many values as the peaks on both sides
# The square root of a count varies by 1/2, so this is about three standard errors of a difference.
SIGNIFICANCE = 2
MAX_ROWS = 4096  # more would add little to the histograms


def separation(columns: Tensor) -> Tensor:
    """Each column's standard deviation over that within its groups: (n, d) -> (d,).

    Groups are the parts of a histogram between clear valleys. Without any, the answer is 1.
    """
    if len(columns) < 2:
        return torch.ones_like(columns[0])
    some = columns[:: 1 + len(columns) // MAX_ROWS].T
    blocks = row_blocks(len(some), 3 * (some.shape[1] + max(BIN_COUNTS) ** 2), some.device)
    return torch.cat([_separation(some[block].sort().values) for block in blocks])


def _separation(ordered: Tensor) -> Tensor:
    span = ordered[:, -1:] - ordered[:, :1]
    shares = ((ordered - ordered[:, :1]) / span.where(span > 0, 1)).contiguous()
    # A bin must be wider than the usual step, or whole numbers would each be a group.
    steps = shares.diff()
    step = steps.where(steps > 0, torch.nan).nanmedian(1, keepdim=True).values.nan_to_num(1)
    within = [_within_groups(shares, (1.01 * step).clamp_min(1 / n), n) for n in BIN_COUNTS]
    return (shares.var(1, correction=0) / torch.stack(within).amin(0)).sqrt().clamp_min(1)


def _within_groups(shares: Tensor, width: Tensor, n_bins: int) -> Tensor:
    """The pooled variance within the groups of each row. shares: (d, n), sorted, from 0 to 1."""
    edges = width * torch.arange(n_bins + 1, device=shares.device)
    edges[:, -1] = 2
    starts = torch.searchsorted(shares, edges)
    counts = starts.diff().to(shares)
    peaks = torch.minimum(counts.cummax(1).values, counts.flip(1).cummax(1).values.flip(1))
    valleys = (VALLEY_DEPTH * counts < peaks) & (peaks.sqrt() - counts.sqrt() > SIGNIFICANCE)

    # Each valley starts a new group, and its own few values belong to none.
    moments = torch.stack([torch.ones_like(shares), shares, shares.square()])
    totals = pad(moments.cumsum(2), (1, 0))
    in_bins = totals.gather(2, starts.expand(3, -1, -1)).diff() * ~valleys
    members = valleys.cumsum(1)[..., None] == torch.arange(n_bins, device=shares.device)
    sizes, sums, squares = (in_bins[..., None] * members).sum(2)
    pooled = (squares - sums.square() / sizes.clamp_min(1)).sum(1) / sizes.sum(1)
    return pooled.maximum(width[:, 0].square() / 12)  # the histogram resolves nothing finer
