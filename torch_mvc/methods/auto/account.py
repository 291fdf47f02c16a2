"""What a fit chose and why, in words."""

import torch

from torch_mvc.methods.auto.space import Space
from torch_mvc.ops.linalg import seeded_normal
from torch_mvc.ops.sparse import for_products


def cautions(spaces: list[Space], n_clusters: int) -> list[str]:
    """What in the data should make a user doubt the clusters."""
    samples, notes = spaces[-1].samples, []
    if blank := int((~samples.present.any(1)).sum()):
        notes.append(f"{blank} samples have only zeros or constants, and a confidence of 0.")
    if samples.present.any(0).sum() > 1 and not any(space.is_confirmed for space in spaces):
        notes.append(
            "No two views share many more neighbours than chance. They may group the samples in "
            "different ways, or have their rows in different orders."
        )
    # A random projection tells distinct samples apart.
    marks = [for_products(v) @ seeded_normal((v.shape[1], 1), v) for v in samples.views]
    if (distinct := len(torch.stack(marks).sum(0).unique())) < n_clusters:
        notes.append(f"Only {distinct} samples differ, so equal ones are split among clusters.")
    return notes


def describe_counts(counts: list[int], scores: list[float]) -> str:
    ranked = sorted(zip(counts, scores, strict=True), key=lambda pair: -pair[1])
    best = ", ".join(f"{count} ({score:.3f})" for count, score in ranked[:3])
    return f"Clusters, from {min(counts)} to {max(counts)}. The best scores: {best}."


def describe_views(spaces: list[Space], weights: list[float], names: list[str] | None) -> str:
    names = names or [f"view {v}" for v in range(len(weights))]
    width = max(8, *map(len, names))
    lines = ["Views. One weighs less if no other view shares its neighbours."]
    for v, weight in enumerate(weights):
        ways = dict.fromkeys(space.scaler.recipes[v].description for space in spaces)
        lines.append(f"  {names[v]:<{width}}{weight:5.0%}  {' | '.join(ways)}")
    return "\n".join(lines)


def describe_candidates(
    names: list[str], scores: list[float], weights: list[float], result: float
) -> str:
    lines = ["Candidates. The score is how well a partition fits each view's own neighbours."]
    rows = sorted(zip(names, scores, weights, strict=True), key=lambda row: -row[1])
    for name, score, weight in [*rows, ("their consensus", result, 1)]:
        lines.append(f"  {name:<30}{score:6.3f}{weight:6.0%}")
    return "\n".join(lines)
