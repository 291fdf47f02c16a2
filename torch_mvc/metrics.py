"""Clustering scores, as a function and as torchmetrics metrics."""

from typing import TYPE_CHECKING, Any

from torch_mvc.ops.contingency import METRICS, contingency_table, scores_of

if TYPE_CHECKING:
    from torchmetrics import MetricCollection

__all__ = ["METRICS", "evaluate", "metric_collection"]


def evaluate(labels_true: Any, labels_pred: Any) -> dict[str, float]:
    """Score a clustering against the true classes. Labels may be numbers or text.

    Samples whose true label is masked, as `load_views` marks an unknown one, are not scored.

    acc: share of samples that are right under the best one-to-one matching of clusters to classes.
    nmi: mutual information over the larger of the two entropies.
    purity: share of samples in their cluster's most frequent class.
    ri, ari: the Rand index, plain and adjusted for chance.
    f_score: F1 over pairs of samples, where a pair in one cluster is a positive.
    """
    return scores_of(contingency_table(labels_true, labels_pred))


def metric_collection(**options: Any) -> "MetricCollection":
    """The scores of `evaluate` for training loops: `update(preds, target)`, then `compute()`.

    `options`, such as `prefix`, go to `torchmetrics.MetricCollection`.
    """
    # Imported here because torchmetrics takes over a second to load.
    from torchmetrics import MetricCollection

    from torch_mvc.streaming_metric import ClusteringScore

    return MetricCollection({name: ClusteringScore(name) for name in METRICS}, **options)
