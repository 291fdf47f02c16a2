"""What a fit chose and why, in words."""

from torch_mvc.methods.auto.space import Space


def describe_counts(counts: list[int], scores: list[float]) -> str:
    ranked = sorted(zip(counts, scores, strict=True), key=lambda pair: -pair[1])
    best = ", ".join(f"{count} ({score:.3f})" for count, score in ranked[:3])
    return f"Clusters, from {min(counts)} to {max(counts)}. The best scores: {best}."


def describe_views(spaces: list[Space], weights: list[float]) -> str:
    lines = ["Views. One weighs less if no other view shares its neighbours."]
    for v, weight in enumerate(weights):
        ways = dict.fromkeys(space.recipes[v].description for space in spaces)
        lines.append(f"  view {v:<3}{weight:5.0%}  {' | '.join(ways)}")
    return "\n".join(lines)


def describe_candidates(
    names: list[str], scores: list[float], weights: list[float], result: float
) -> str:
    lines = ["Candidates. The score is how well a partition fits each view's own neighbours."]
    rows = sorted(zip(names, scores, weights, strict=True), key=lambda row: -row[1])
    for name, score, weight in [*rows, ("their consensus", result, 1)]:
        lines.append(f"  {name:<30}{score:6.3f}{weight:6.0%}")
    return "\n".join(lines)
