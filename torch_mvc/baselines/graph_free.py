"""What the baselines without a graph share: their scaling, and the restarts of their k-means."""

from dataclasses import field

from torch_mvc.errors import check_choice, check_integer
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import SCALINGS
from torch_mvc.ops.scaler import Scaler


@estimator
class GraphFree(MultiViewClusterer):
    scaling: str = "auto"
    n_init: int = 20

    _scaler: Scaler = field(init=False)

    def _check_parameters(self) -> None:
        check_choice("scaling", self.scaling, *SCALINGS)
        check_integer("n_init", self.n_init)
