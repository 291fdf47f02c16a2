"""How the graph baselines place new samples."""

from dataclasses import field
from typing import Any, ClassVar

from torch import Tensor

from torch_mvc.errors import check_choice
from torch_mvc.methods.base.graph import GraphClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import SCALINGS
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

    def _links(self, samples: Samples) -> Tensor:
        count = min(PREDICTION_NEIGHBOURS, len(self._fitted))
        nearest = NeighbourIndex(self._fitted).query(count, self._scaler(samples))
        return equal_links(nearest).matrix(len(self._fitted))
