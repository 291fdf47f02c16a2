"""The features that set each cluster apart."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torch_mvc.errors import check_integer
from torch_mvc.explain.clusters import as_clusters
from torch_mvc.explain.rank_sums import Sums, rank_sums
from torch_mvc.explain.views import View, read_views, working_device
from torch_mvc.methods.base.memory import memory_budget, require_memory
from torch_mvc.methods.base.torch_settings import plain_torch

# For each feature and cluster: what its sums take on the device, and its row of the table.
SUM_BYTES, ROW_BYTES = 80, 240
MIN_AUC = 0.55  # a feature below this is not shown as a marker
COLUMNS = ["cluster", "view", "feature", "auc", "mean_in", "mean_out"]
COLUMNS += ["nonzero_in", "nonzero_out", "n_in", "n_out"]


def markers(
    views: Any,
    labels: Any,
    *,
    top: int | None = None,
    present: Any = None,
    device: str | torch.device | None = None,
) -> pd.DataFrame:
    """Each feature in each cluster against the rest, highest AUC first within a cluster and view.

    There are no p-values, because the clusters came from these same features.

    views, present: as for `fit`; or a Dataset, or a single view.
    labels: one for each sample, or a fitted estimator. A pandas Series is matched by its index.
    top: keep only so many features of each cluster and view.
    device: by default the estimator's, or else "auto".

    The columns are cluster, view, feature and
    auc: the chance that a sample of the cluster has a higher value than one of the rest. Ties
        count half.
    mean_in, mean_out, nonzero_in, nonzero_out: the mean, and the share that is not zero.
    n_in, n_out: the samples that count. Missing values and labels are skipped, and a feature has
        no row for a cluster if that leaves nothing on either side.
    """
    if top is not None:
        check_integer("top", top)
    found, ids = read_views(views, present)
    clusters = as_clusters(labels, len(found[0].present), ids, "the views")
    clusters.check_several()
    k, device = len(clusters.names), working_device(device, labels)

    widths = [len(view.features) for view in found]
    job = f"Ranking {sum(widths):,} features for {k:,} clusters"
    n_rows = k * sum(min(width, top or width) for width in widths)
    require_memory(n_rows * ROW_BYTES, torch.device("cpu"), job, "Give top=100, say.")
    with (
        plain_torch(device),
        memory_budget(k * max(widths) * SUM_BYTES, 8, device, job, "Use fewer features."),
    ):
        tables = [_of_view(view, clusters.codes, k, top, device) for view in found]

    for v, table in enumerate(tables):
        table["view"] = np.full(len(table["auc"]), v)
        table["feature"] += sum(widths[:v])
    # Each view's table has its clusters in order, so a stable sort keeps the ranking.
    columns = {name: np.concatenate([table[name] for table in tables]) for name in COLUMNS}
    if len(tables) > 1:
        order = columns["cluster"].argsort(kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
    # Text is converted once for each name, and not for each row.
    names = {
        "cluster": clusters.names,
        "view": pd.Index([view.name for view in found]),
        "feature": pd.Index(np.concatenate([v.features for v in found]), tupleize_cols=False),
    }
    columns |= {name: each.take(columns[name]) for name, each in names.items()}
    return pd.DataFrame(columns, copy=False)


def clearest(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Of a table of markers, the rows of each cluster's best few in each view.

    They go by how far the AUC is above chance in standard errors, so that a feature with only a few
    known values does not lead by luck. Without missing values, that is the order of the AUCs.
    """
    pairs = table.n_in * table.n_out / (table.n_in + table.n_out + 1)
    scores = ((table.auc - 0.5) * np.sqrt(pairs)).to_numpy()
    groups = table.groupby(["cluster", "view"], sort=False, observed=True).ngroup().to_numpy()
    order = np.lexsort((-scores, groups))
    ranked = table.iloc[order[table.auc.to_numpy()[order] >= MIN_AUC]]
    return ranked.groupby(["cluster", "view"], sort=False, observed=True).head(count)


def _of_view(
    view: View, codes: np.ndarray, k: int, top: int | None, device: torch.device
) -> dict[str, np.ndarray]:
    """The table's columns but for the view, with clusters and features as positions."""
    counted = torch.from_numpy(np.where(view.present & (codes >= 0), codes, k)).to(device)
    sums = rank_sums(view.matrix, counted, k, f"View {view.name}")
    totals = Sums(*(each.sum(1, keepdim=True) for each in sums))
    n_in, n_out = sums.counts, totals.counts - sums.counts
    # Mann and Whitney's U, over the number of pairs. Without any pair it is NaN, and sorts last.
    auc = (sums.ranks - n_in * (n_in + 1) / 2) / (n_in * n_out)
    features = auc.T.nan_to_num(-1).argsort(dim=1, descending=True, stable=True)[:, :top]
    cells = (k * features + torch.arange(k, device=device)[:, None]).flatten()
    cells = cells[~auc.take(cells).isnan()]

    def chosen(statistic: Tensor) -> np.ndarray:
        return statistic.take(cells).numpy(force=True)

    rows, clusters = np.divmod(cells.numpy(force=True), k)
    return {
        "cluster": clusters,
        "feature": rows,
        "auc": chosen(auc),
        "mean_in": chosen(sums.values / n_in),
        "mean_out": chosen((totals.values - sums.values) / n_out),
        "nonzero_in": chosen(sums.non_zeros / n_in),
        "nonzero_out": chosen((totals.non_zeros - sums.non_zeros) / n_out),
        "n_in": chosen(n_in.long()),
        "n_out": chosen(n_out.long()),
    }
