"""The few best columns of each row of a wide matrix."""

import math

import torch
from torch import Tensor


def top_columns(scores: Tensor, count: int) -> Tensor:
    """Indices of each row's `count` highest scores, in no order: (rows, count).

    A maximum is many times cheaper than `topk`, and the best scores lie within the `count` groups
    of columns with the best maxima. So only those groups are searched.
    """
    n_columns = scores.shape[1]
    size = math.isqrt(n_columns // count)
    if size < 4:
        return scores.topk(count, sorted=False).indices
    n_groups = n_columns // size
    grouped = size * n_groups
    maxima = scores[:, :grouped].unflatten(1, (size, n_groups)).amax(1)
    groups = maxima.topk(count, sorted=False).indices
    members = groups[:, None] + torch.arange(0, grouped, n_groups, device=scores.device)[:, None]
    left_over = torch.arange(grouped, n_columns, device=scores.device).expand(len(scores), -1)
    columns = torch.cat([members.flatten(1), left_over], 1)
    return columns.gather(1, scores.gather(1, columns).topk(count, sorted=False).indices)
