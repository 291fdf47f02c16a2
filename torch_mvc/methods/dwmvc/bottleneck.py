"""The objective of the information bottleneck, as sums over the columns of one sparse matrix.

The objective is a weighted sum of mutual informations, less a multiple of H(T). Write each
distribution's p(x, y) side by side, and give its p(x) one more column of the opposite weight.
With S_jt the sum of column j over cluster t, the objective is then Σ_j w_j Σ_t φ(S_jt) up to
a constant, and moving a sample changes it by the difference of two merge costs.
"""

import copy
import math
from collections.abc import Iterable
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.dwmvc.information import Entries, Joint, phi
from torch_mvc.ops.sparse import CompressedRows, entries_for_products, group_sums


class Block(NamedTuple):
    """Samples that are drawn together."""

    samples: slice
    rows: CompressedRows
    touched: Tensor  # the columns in which these samples have entries
    transposed: Tensor | CompressedRows  # those columns, as rows
    threshold: Tensor  # (samples, 1), the gain below which a move may be rounding


class Bottleneck:
    """max Σ_i weights[i] I(T; Yⁱ) − compression H(T), where H(T) takes p(x) from `prior`.

    It takes over the joints' shards. Their entries are in order of column, and only the `used`
    columns, which have entries, are numbered.
    """

    def __init__(
        self, joints: list[Joint], weights: list[float], compression: float, prior: Tensor
    ) -> None:
        self.n_samples, self.n_shards = len(prior), len(joints[0].shards)
        self.dtype = joints[0].shards[0].values.dtype
        # Each part is a Joint's p(x, y), or a single column. A weight of 0 would only cost time.
        parts: list[tuple[Joint | Tensor, float]] = [(prior, compression)]
        for joint, weight in zip(joints, weights, strict=True):
            parts += [(joint, weight), (joint.marginal, -weight)]
        parts = [part for part in parts if part[1]]
        totals = [p.features if isinstance(p, Joint) else p.new_ones(1) for p, _ in parts]
        widths, is_used = [len(each) for each in totals], torch.cat(totals) > 0
        self.used, numbers = is_used.nonzero()[:, 0], is_used.cumsum(0).sub_(1).relu_().int()
        part_of = torch.bucketize(self.used, self.used.new_tensor(widths).cumsum(0), right=True)
        ends = zip(parts, accumulate(widths), widths, strict=True)
        spans = {id(part): (end - width, end) for (part, _), end, width in ends}
        self._spans = [spans.get(id(joint), (0, 0)) for joint in joints]
        self.weights = prior.new_tensor([weight for _, weight in parts])[part_of]

        self.shards, sums = [], torch.zeros_like(self.weights)
        for shard in range(self.n_shards):
            pieces = [self._next_entries(part, shard) for part, _ in parts]
            numbered = zip(numbers.split(widths), pieces, strict=True)
            columns = torch.cat([own.index_select(0, piece.columns) for own, piece in numbered])
            columns, order = columns.sort(stable=True)
            rows, _, values = (torch.cat(each) for each in zip(*pieces, strict=True))
            self.shards.append(Entries(rows[order], columns, values[order]))
            sums += group_sums(columns, self.shards[-1].values.double(), len(sums))
        self.n_entries = sum(len(shard.values) for shard in self.shards)
        self.baseline = self.weights @ phi(sums)

    def sums_of(self, joint: int, sums: Tensor) -> tuple[Tensor, Tensor]:
        """The columns that a joint uses, in its own numbering, and their rows of `sums`."""
        first, end = self._spans[joint]
        inside = (first <= self.used) & (self.used < end)
        return self.used[inside] - first, sums[inside]

    def _next_entries(self, part: Joint | Tensor, shard: int) -> Entries:
        if isinstance(part, Joint):
            entries = part.shards.pop(0)
            return entries._replace(values=entries.values / part.total)
        values = part[shard :: self.n_shards].to(self.dtype)
        rows = torch.arange(len(values), dtype=torch.int32, device=values.device)
        return Entries(rows, torch.zeros_like(rows), values)

    def cluster_sums(self, labels: Tensor, n_clusters: int) -> Tensor:
        """(n, restarts) labels -> (columns, restarts, k) sums, in float64."""
        parts = (
            self._sums(shard, self._members(labels[s :: self.n_shards], n_clusters))
            for s, shard in enumerate(self.shards)
        )
        return reduce(Tensor.add_, parts)

    def change_of_sums(self, before: Tensor, after: Tensor, n_clusters: int) -> Tensor:
        """What going from one labelling to another adds to the sums. Reads only the moved rows."""

        def change(s: int) -> Tensor:
            old, new, shard = before[s :: self.n_shards], after[s :: self.n_shards], self.shards[s]
            moved = (old != new).any(1)
            samples = moved.nonzero()[:, 0]
            members = self._members(new[samples], n_clusters)
            members -= self._members(old[samples], n_clusters)
            return self._sums(_of_rows(shard, moved), members)

        return reduce(Tensor.add_, map(change, range(self.n_shards)))

    def lowest(self, scores: Tensor, share: float) -> tuple["Bottleneck", Tensor]:
        """The problem in which only this share of the samples can move, and which they are.

        They are those with the lowest of the (n,) scores in each shard.
        """
        count, chosen = math.ceil(share * (self.n_samples // self.n_shards)), []
        part = copy.copy(self)
        part.shards, part.n_samples = [], count * self.n_shards
        for s, shard in enumerate(self.shards):
            own = scores[s :: self.n_shards]
            rows = own.argsort(stable=True)[:count].sort().values
            is_chosen = torch.zeros_like(own, dtype=torch.bool).index_fill_(0, rows, True)
            part.shards.append(_of_rows(shard, is_chosen))
            chosen.append(rows * self.n_shards + s)
        part.n_entries = sum(len(shard.values) for shard in part.shards)
        return part, torch.stack(chosen, 1).flatten()

    def _members(self, labels: Tensor, n_clusters: int) -> Tensor:
        return self.weights.new_zeros(*labels.shape, n_clusters).scatter_(2, labels[..., None], 1)

    def _sums(self, entries: Entries, members: Tensor) -> Tensor:
        """Add up `entries`, each into the clusters that its row of `members` names."""
        shape = len(self.weights), len(members)
        matrix = entries_for_products(entries.columns, entries.rows, entries.values.double(), shape)
        return (matrix @ members.flatten(1)).unflatten(1, members.shape[1:])

    def blocks(self, block_size: int) -> list[Block]:
        """Blocks take rows at a stride, so that rows sorted by class do not move together."""
        n_blocks = -(-self.n_samples // (block_size * self.n_shards))  # in each shard
        blocks = []
        for s, shard in enumerate(self.shards):
            parts: Iterable[Entries] = [shard]
            if n_blocks > 1:  # within each block the entries stay in order of column
                block_of, order = (shard.rows % n_blocks).sort(stable=True)
                counts = torch.bincount(block_of, minlength=n_blocks).tolist()
                dealt = shard.rows[order] // n_blocks, shard.columns[order], shard.values[order]
                parts = map(Entries, *(each.split(counts) for each in dealt))
            step = self.n_shards * n_blocks
            firsts = range(s, min(step, self.n_samples), self.n_shards)
            blocks += [
                self._block(slice(first, None, step), part)
                for first, part in zip(firsts, parts, strict=False)
            ]
        return blocks

    def _block(self, samples: slice, entries: Entries) -> Block:
        size = len(range(self.n_samples)[samples])
        touched, slots = entries.columns.unique_consecutive(return_inverse=True)
        transposed = entries_for_products(slots, entries.rows, entries.values, (len(touched), size))
        rows, by_row = entries.rows.sort(stable=True)
        matrix = CompressedRows(rows, entries.columns[by_row], entries.values[by_row], size)
        rounding = 16 * torch.finfo(self.dtype).eps * self.weights.abs().to(self.dtype)[:, None]
        return Block(samples, matrix, touched.long(), transposed, matrix @ rounding)


def _of_rows(entries: Entries, mask: Tensor) -> Entries:
    """The entries of the rows in a mask, with those rows numbered from 0."""
    kept = mask.index_select(0, entries.rows).nonzero()[:, 0]
    rows, columns, values = (each.index_select(0, kept) for each in entries)
    return Entries(mask.cumsum(0, dtype=torch.int32).sub_(1).index_select(0, rows), columns, values)
