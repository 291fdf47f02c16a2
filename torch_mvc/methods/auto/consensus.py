"""One partition from several embeddings, and how sure it is of each sample."""

import torch
from torch import Tensor

from torch_mvc.methods.auto.graphs import Embedding
from torch_mvc.ops.kmeans import Clustering
from torch_mvc.ops.scaling import unit_rows

SHARPNESS = 16  # a candidate whose score is 4% below the best has half its weight
MIN_WEIGHT = 0.01  # beside the best one's


def usable_embeddings(candidates: list[Embedding], n_clusters: int) -> list[Embedding]:
    """Each candidate's first k columns, in rows of unit length.

    A graph with more than k components is left out, since its first k eigenvectors are arbitrary.
    """
    return [
        each._replace(vectors=unit_rows(each.vectors[:, :n_clusters], each.vectors.dtype))
        for each in candidates
        if each.n_pieces <= n_clusters
    ]


def candidate_weights(scores: list[float]) -> list[float]:
    best = max(scores)
    weights = [(score / best) ** SHARPNESS if best else 1 for score in scores]
    weights = [weight if weight >= MIN_WEIGHT else 0 for weight in weights]
    return [weight / sum(weights) for weight in weights]


def join_embeddings(candidates: list[Embedding], weights: list[float]) -> Tensor:
    """Points whose squared distances are the weighted mean of those in the embeddings."""
    pairs = zip(candidates, weights, strict=True)
    return torch.cat([each.vectors * weight**0.5 for each, weight in pairs if weight], 1)


def margins(points: Tensor, clustering: Clustering) -> Tensor:
    """1 at a cluster's centre, and 0 where the next centre is as near."""
    if len(clustering.centres) == 1:
        return torch.ones_like(points[:, 0])
    own, other = torch.cdist(points, clustering.centres).topk(2, largest=False).values.T
    return (1 - own / other).nan_to_num(0)
