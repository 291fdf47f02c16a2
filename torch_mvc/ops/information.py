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
    if (values > 0).all():
        return view
    rows, columns = indices
    indices = torch.stack([rows, columns + view.shape[1] * (values < 0)])
    kept = values != 0
    return coo_matrix(indices[:, kept], values[kept].abs(), (len(view), 2 * view.shape[1]))


class Joint:
    """p(X, Y) from a COO matrix of positive counts. A sample without counts has p(x) = 0.

    uniform: give all other samples the same p(x), rather than one in proportion to their counts.
    """

    def __init__(self, counts: Tensor, uniform: bool) -> None:
        (self.rows, self.columns), values = counts.indices(), counts.values().double()
        self.n_samples, self.n_columns = counts.shape
        if len(values):
            values = values / values.max()  # so that no sum overflows
        totals = group_sums(self.rows, values, self.n_samples)
        if uniform:
            values, totals = values / totals[self.rows], totals.sign()
        total = totals.sum().clamp_min(1)
        self.values, self.marginal = values / total, totals / total

    def mutual_information(self) -> Tensor:
        """I(X; Y) in nats."""
        features = group_sums(self.columns, self.values, self.n_columns)
        return phi(self.values).sum() - phi(self.marginal).sum() - phi(features).sum()
