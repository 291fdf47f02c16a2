"""The objective of the information bottleneck, as sums over the columns of one sparse matrix.

The objective is a weighted sum of mutual informations, less a multiple of H(T). Write each
distribution's p(x, y) side by side, and give its p(x) one more column of the opposite weight.
With S_jt the sum of column j over cluster t, the objective is then Σ_j w_j Σ_t φ(S_jt) up to
a constant, and moving a sample changes it by the difference of two merge costs.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.information import Joint, phi
from torch_mvc.ops.sparse import CompressedRows, entries_for_products, group_sums


class Block(NamedTuple):
    """Samples that are drawn together."""

    samples: slice
    rows: CompressedRows
    touched: Tensor  # the columns in which these samples have entries
    transposed: Tensor | CompressedRows  # those columns, as rows
    threshold: Tensor  # (samples, 1), the gain below which a move may be rounding


class Bottleneck:
    """max Σ_i weights[i] I(T; Yⁱ) − compression H(T), where H(T) takes p(x) from `prior`."""

    def __init__(
        self, joints: list[Joint], weights: list[float], compression: float, prior: Tensor
    ) -> None:
        self.n_samples = len(prior)
        samples = torch.arange(self.n_samples, device=prior.device)
        column_zero = torch.zeros_like(samples)
        parts = [(samples, column_zero, prior, 1, compression)]
        for joint, weight in zip(joints, weights, strict=True):
            parts.append((joint.rows, joint.columns, joint.values, joint.n_columns, weight))
            parts.append((samples, column_zero, joint.marginal, 1, -weight))
        parts = [part for part in parts if part[-1]]  # those of weight 0 would only cost time
        rows, columns, values, widths, signed = zip(*parts, strict=True)
        shifted = torch.cat([part + sum(widths[:i]) for i, part in enumerate(columns)])

        # Entries are kept in order of column, and columns without entries are dropped.
        shifted, order = shifted.sort(stable=True)
        used, self.columns = shifted.unique_consecutive(return_inverse=True)
        self.rows, self.values = torch.cat(rows)[order], torch.cat(values)[order]
        self.used = used
        part_of = torch.bucketize(used, used.new_tensor(widths).cumsum(0), right=True)
        self.weights = prior.new_tensor(signed)[part_of]
        self.baseline = self.weights @ phi(group_sums(self.columns, self.values, len(used)))

    def cluster_sums(self, labels: Tensor, n_clusters: int) -> Tensor:
        """(n, restarts) labels -> (columns, restarts, k) sums, in float64."""
        return self._sums(self.rows, slice(None), self._members(labels, n_clusters))

    def change_of_sums(self, before: Tensor, after: Tensor, n_clusters: int) -> Tensor:
        """What going from one labelling to another adds to the sums. Reads only the moved rows."""
        moved = (before != after).any(1)
        samples, entries = moved.nonzero()[:, 0], moved[self.rows].nonzero()[:, 0]
        change = self._members(after[samples], n_clusters)
        change -= self._members(before[samples], n_clusters)
        return self._sums((moved.cumsum(0) - 1)[self.rows[entries]], entries, change)

    def _members(self, labels: Tensor, n_clusters: int) -> Tensor:
        return self.values.new_zeros(*labels.shape, n_clusters).scatter_(2, labels[..., None], 1)

    def _sums(self, rows: Tensor, entries: Tensor | slice, members: Tensor) -> Tensor:
        """Add up `entries`, each into the clusters that its row of `members` names."""
        shape = len(self.weights), len(members)
        matrix = entries_for_products(self.columns[entries], rows, self.values[entries], shape)
        return (matrix @ members.flatten(1)).unflatten(1, members.shape[1:])

    def objective(self, sums: Tensor) -> Tensor:
        """The objective of each restart, in nats."""
        return (self.weights @ phi(sums).flatten(1)).view(sums.shape[1:]).sum(1) - self.baseline

    def blocks(self, block_size: int, dtype: torch.dtype) -> list[Block]:
        """Deal the samples out like cards, so that rows sorted by class do not move together."""
        n_blocks = -(-self.n_samples // block_size)
        # Within each block the entries stay in order of column.
        block_of, order = (self.rows % n_blocks).sort(stable=True)
        counts = torch.bincount(block_of, minlength=n_blocks).tolist()
        rounding = 16 * torch.finfo(dtype).eps * self.weights.abs().to(dtype)[:, None]
        blocks = []
        for first, entries in enumerate(order.split(counts)):
            samples = slice(first, None, n_blocks)
            size = len(range(self.n_samples)[samples])
            rows, columns = self.rows[entries] // n_blocks, self.columns[entries]
            values = self.values[entries].to(dtype)
            touched, slots = columns.unique_consecutive(return_inverse=True)
            transposed = entries_for_products(slots, rows, values, (len(touched), size))
            rows, by_row = rows.sort(stable=True)
            matrix = CompressedRows(rows, columns[by_row], values[by_row], size)
            blocks.append(Block(samples, matrix, touched, transposed, matrix @ rounding))
        return blocks
