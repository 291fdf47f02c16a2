"""How the graph baselines place new samples."""

from dataclasses import field

from torch import Tensor

from torch_mvc.methods.base.graph import GraphClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.neighbours import NeighbourIndex, equal_links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler

PREDICTION_NEIGHBOURS = 10


@estimator
class NearestLinks(GraphClusterer):
    """A graph method that places a new sample at the mean of its nearest fitted ones."""

    _scaler: Scaler = field(init=False)
    _fitted: Samples = field(init=False)  # as scaled

    def _links(self, samples: Samples) -> Tensor:
        count = min(PREDICTION_NEIGHBOURS, len(self._fitted))
        nearest = NeighbourIndex(self._fitted).query(count, self._scaler(samples))
        return equal_links(nearest).matrix(len(self._fitted))
