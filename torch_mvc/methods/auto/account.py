"""What a fit chose and why, in words."""

from torch_mvc.methods.auto.cluster_count import Rating
from torch_mvc.methods.auto.space import Space, are_unrelated


def cautions(spaces: list[Space]) -> list[str]:
    """What in the data should make a user doubt the clusters."""
    if not are_unrelated(spaces):
        return []
    return [
        "No two views share many more neighbours than chance. They may group the samples in "
        "different ways, or have their rows in different orders."
    ]


def describe_counts(suggested: list[int], ratings: dict[int, Rating]) -> str:
    lines = [f"Numbers of clusters, from {min(ratings)} to {max(ratings)}. The best:"]
    for count in suggested:
        score, stability, _ = ratings[count]
        lines.append(f"  {count:<6}score {score:.3f}   stability {stability:.2f}")
    return "\n".join(lines)


def describe_views(spaces: list[Space], weights: list[float], names: list[str] | None) -> str:
    names = names or [f"view {v}" for v in range(len(weights))]
    width = max(8, *map(len, names))
    lines = ["Views. One weighs less if no other view shares its neighbours."]
    for v, weight in enumerate(weights):
        ways = dict.fromkeys(space.views[v].recipe.description for space in spaces)
        lines.append(f"  {names[v]:<{width}}{weight:5.0%}  {' | '.join(ways)}")
    return "\n".join(lines)


def describe_candidates(names: list[str], scores: list[float], are_separate: bool) -> str:
    how = (
        "The clusters are separate, so the trees cut as few links as they can."
        if are_separate
        else "The clusters overlap, so the trees average over many links."
    )
    lines = [how, "Candidates. The score is how well a partition fits the neighbour graphs."]
    rows = sorted(zip(names, scores, strict=True), key=lambda row: -row[1])
    return "\n".join(lines + [f"  {name:<16}{score:6.3f}" for name, score in rows])
