"""What a fit says about each sample, and its extension from the landmarks to all samples."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import normalize, pad

from torch_mvc.methods.auto.graphs import NEAR
from torch_mvc.ops.neighbours import Links


class Results(NamedTuple):
    """Each has a row for each sample."""

    labels: Tensor
    leaves: Tensor  # see `build_hierarchy`
    points: Tensor  # the embedding
    confidence: Tensor
    columns: Tensor  # these two are the links to the samples that were clustered
    weights: Tensor

    def take(self, rows: Tensor) -> "Results":
        return Results(*(each[rows] for each in self))


def extend(known: Results, links: Links, votes: Tensor, rows: Tensor, sources: Tensor) -> Results:
    """Results for all samples, from their links to the `known` ones and their (n, k) votes.

    rows: the landmarks. sources: the place of each among the `known`.
    """
    labels, columns, weights = votes.argmax(1), links.columns, normalize(links.weights, p=1)
    agrees = known.labels[columns] == labels[:, None]

    # The leaf must lie within the cluster, so that the levels of the tree stay nested.
    nearest = known.leaves[columns.gather(1, agrees.byte().argmax(1, keepdim=True))[:, 0]]
    some_leaf = labels.new_zeros(votes.shape[1]).scatter_reduce(
        0, known.labels, known.leaves, "amax"
    )
    leaves = nearest.where(agrees.any(1), some_leaf[labels])
    points = Links(columns, weights).sums(known.points)
    confidence = (weights * agrees * known.confidence[columns]).sum(1)

    # The links to the nearest few, padded to the width of the landmarks' own.
    width = known.columns.shape[1]
    count = min(NEAR, width, columns.shape[1])
    columns = pad(columns[:, :count].to(known.columns), (0, width - count))
    weights = pad(normalize(weights[:, :count], p=1), (0, width - count))
    results = Results(labels, leaves, points, confidence, columns, weights)
    for whole, part in zip(results, known, strict=True):
        whole[rows] = part[sources]
    return results
