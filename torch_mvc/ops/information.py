"""Joint distributions p(X, Y) of samples and features, and their mutual information."""

import torch
from torch import Tensor

from torch_mvc.ops.sparse import coo_matrix, group_sums


def phi(masses: Tensor) -> Tensor:
    """φ(s) = s log s, with φ(0) = 0."""
    return masses.clamp_min(torch.finfo(masses.dtype).tiny).log_().mul_(masses)


def as_counts(view: Tensor) -> Tensor:
    """A dense or COO view as a COO matrix of positive entries.

    Negative values move, as their magnitudes, to a second set of columns.
    """
    view = view.to_sparse_coo()
    indices, values = view.indices(), view.values()
    shape = len(view), 2 * view.shape[1]
    if (values > 0).all():
        return coo_matrix(indices, values, shape, is_coalesced=True)
    rows, columns = indices
    indices = torch.stack([rows, columns + view.shape[1] * (values < 0)])
    kept = values != 0
    return coo_matrix(indices[:, kept], values[kept].abs(), shape)


class Joint:
    """p(X, Y) from a COO matrix of positive counts. A sample without counts has p(x) = 0.

    uniform: give all other samples the same p(x), rather than one in proportion to their counts.
    scale: that of another Joint, to weigh new samples as its own were.
    """

    def __init__(self, counts: Tensor, uniform: bool, scale: list[float] | None = None) -> None:
        (self.rows, self.columns), values = counts.indices(), counts.values().double()
        self.n_samples, self.n_columns = counts.shape
        peak = scale[0] if scale else float(values.max()) if len(values) else 1
        values = values / peak  # so that no sum overflows
        totals = group_sums(self.rows, values, self.n_samples)
        if uniform:
            values, totals = values / totals[self.rows], totals.sign()
        total = scale[1] if scale else max(float(totals.sum()), 1)
        self.scale = [peak, total]
        self.values, self.marginal = values / total, totals / total

    def mutual_information(self) -> Tensor:
        """I(X; Y) in nats."""
        features = group_sums(self.columns, self.values, self.n_columns)
        return phi(self.values).sum() - phi(self.marginal).sum() - phi(features).sum()
