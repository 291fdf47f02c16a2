"""How much each feature says about the clusters, and the choice of those that say most."""

import math

import numpy as np
import torch
from torch import Tensor

from torch_mvc.errors import InputError, check_integer
from torch_mvc.methods.dwmvc.information import ROUNDING
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import log_lengths
from torch_mvc.ops.sparse import group_sums, take_columns


def feature_shares(columns: Tensor, sums: Tensor, n_features: int) -> np.ndarray:
    """Each feature's term of  I(T; Y) = Σ_y p(y) KL(p(t|y) ‖ p(t)),  over their sum.

    sums: (columns, k), p(t, y). A feature's negative values and second bin have columns of their
    own, which lie a multiple of `n_features` further on.
    """
    independent = sums.sum(1, keepdim=True) * sums.sum(0) / sums.sum()
    terms = torch.xlogy(sums, sums / independent).nan_to_num(0).sum(1).relu()
    totals = group_sums(columns % n_features, terms, n_features).numpy(force=True)
    return totals / totals.sum() if totals.sum() > ROUNDING else np.zeros(n_features)


def check_amount(amount: int | float | None) -> None:
    name = "n_features_to_select"
    if isinstance(amount, float):
        if not 0 < amount <= 1:
            raise InputError(f"{name} must be a whole number or a share up to 1, not {amount}.")
    elif amount is not None:
        check_integer(name, amount)


def most_informative(shares: np.ndarray, amount: int | float) -> np.ndarray:
    """So many features, or that share of them, in ascending order."""
    count = math.ceil(amount * len(shares)) if isinstance(amount, float) else amount
    return np.sort(np.argsort(-shares, kind="stable")[:count])


def with_features(samples: Samples, features: list[np.ndarray]) -> Samples:
    device = samples.present.device
    return samples.map(take_columns, [torch.from_numpy(each).to(device) for each in features])


def carry_over(before: Tensor, after: Tensor, selected: Samples, n_clusters: int) -> Tensor:
    """A sample with none of the selected features goes where most of its earlier cluster went."""
    has_any = torch.stack([log_lengths(view).isfinite() for view in selected.views]).any(0)
    table = group_sums(before * n_clusters + after, has_any.long(), n_clusters**2)
    return after.where(has_any, table.view(n_clusters, n_clusters).argmax(1)[before])
