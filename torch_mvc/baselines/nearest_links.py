"""What the graph baselines share: their scaling, and how they place new samples."""

from dataclasses import field
from typing import Any, ClassVar

import torch
from torch import Tensor

from torch_mvc.errors import check_choice
from torch_mvc.methods.base.graph import GraphClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import SCALINGS
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.neighbours import NeighbourIndex, equal_links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler

PREDICTION_NEIGHBOURS = 10


@estimator
class NearestLinks(GraphClusterer):
    """A graph method that places a new sample at the mean of its nearest fitted ones."""

    _old_defaults: ClassVar[dict[str, Any]] = {"scaling": "unit", "search": "exact"}

    scaling: str = "auto"

    _scaler: Scaler = field(init=False)
    _fitted: Samples = field(init=False)  # as scaled

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("scaling", self.scaling, *SCALINGS)

    def _square_memory(self, samples: Samples, pair_bytes: float) -> tuple[float, str]:
        """`_memory` for a method that holds this many bytes for each pair of samples."""
        n_bytes = pair_bytes * len(samples) ** 2 + 2 * samples.n_bytes(8)
        return n_bytes, "Use a method that scales"

    def _read_out_dense(
        self,
        weights: Tensor,
        embedding: Tensor,
        generator: torch.Generator,
        n_steps: int | None = None,
    ) -> Tensor:
        """`_read_out` for (n, n) weights that link all samples. It scales their rows in place."""
        graph = Graph(weights.div_(weights.sum(1, keepdim=True)))
        labels = self._read_out(graph, embedding, generator, n_steps)
        self._stretch.fill_(1)  # new samples average over neighbours, not over this graph
        return labels

    def _links(self, samples: Samples) -> Tensor:
        count = min(PREDICTION_NEIGHBOURS, len(self._fitted))
        nearest = NeighbourIndex(self._fitted).query(count, self._scaler(samples))
        return equal_links(nearest).matrix(len(self._fitted))
