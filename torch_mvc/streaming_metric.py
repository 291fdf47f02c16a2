"""The scores of `torch_mvc.metrics` as a torchmetrics metric. Pickles name this module."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from torch_mvc.errors import InputError, check_choice
from torch_mvc.ops.contingency import METRICS, contingency_table, scores_of


class ClusteringScore(Metric):
    """One score of `evaluate`, over all the batches since the last reset.

    torchmetrics' own clustering metrics are not used: its ARI overflows from about 70,000
    samples, its accuracy needs the number of classes, and it has no purity or pairwise F-score.
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    preds: list[Tensor]
    target: list[Tensor]

    def __init__(self, score: str, **options: Any) -> None:
        check_choice("score", score, *METRICS)
        super().__init__(**options)
        self.score = score
        self.add_state("preds", default=[], dist_reduce_fx="cat")
        self.add_state("target", default=[], dist_reduce_fx="cat")

    def update(self, preds: Tensor, target: Tensor) -> None:
        if len(preds) != len(target):
            raise InputError(f"preds has {len(preds)} samples, but target has {len(target)}.")
        # Copies, because a training loop may reuse its buffers.
        self.preds.append(preds.clone())
        self.target.append(target.clone())

    def compute(self) -> Tensor:
        table = contingency_table(dim_zero_cat(self.target), dim_zero_cat(self.preds))
        return torch.tensor(scores_of(table)[self.score], device=self.device)
