"""OPMC: one-pass multi-view clustering.

Liu, Liu, Yang, Liu, Wang, Liang and Shi, ICCV 2021. One partition Y, and for each of the m views
k centres Cᵛ on k axes Wᵛ:

    min  (1/m) Σ_v ‖Xᵛ − YCᵛWᵛ‖²    s.t.  WᵛWᵛᵀ = I,  each row of Y marks one cluster

CᵛWᵛ can be any k centres, so the minima are those of k-means on the views side by side.
"""

import torch
from torch import Tensor

from torch_mvc.baselines.graph_free import GraphFree
from torch_mvc.errors import check_number
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.kmeans import kmeans, nearest_centres
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import for_products, group_means


@estimator
class OPMC(GraphFree):
    """A partition that all views share, in time and memory that are linear in their entries.

    Parameters
    ----------
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length.
    n_init : restarts of the k-means on leading principal components that gives the start.
    max_iter : most rounds.
    tol : stop once a round lowers the objective by less than this share.

    Attributes
    ----------
    centres_, axes_ : the Cᵛ, in no particular order, and the Wᵛ. A view with fewer than k features
        has as many axes as features.
    """

    tol: float = 1e-5

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("tol", self.tol)

    @property
    def _start_rank(self) -> int:
        return 2 * self.n_clusters + 10

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m = len(samples), len(samples.views)
        blocks = (n + sum(self.n_features_)) * (m + 4) * 2 * self._start_rank + 20 * n * self.n_init
        return blocks * itemsize + 3 * samples.n_bytes(itemsize), "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, samples = fit_scaler(samples, self.scaling, dtype)
        grams, k = Grams(samples.views), self.n_clusters
        start = grams.principal_components(self._start_rank)
        labels = kmeans(start, k, self.n_init, generator).labels

        history, self.converged_ = [torch.inf], False
        for _ in self._iterations():
            # CᵛWᵛ is best where it is the clusters' means, which their QR factors achieve.
            factors = [torch.linalg.qr(group_means(labels, view, k).T) for view in samples.views]
            self.axes_, self.centres_ = [q.T for q, _ in factors], [r.T for _, r in factors]
            labels, explained = self._assign(samples)
            history.append(max(grams.trace - float(explained), 0) / len(samples.views))
            self.converged_ = history[-2] - history[-1] <= self.tol * history[-1]
            if self.converged_:
                break
        self.objective_ = history[1:]
        return labels

    def _predict(self, samples: Samples) -> Tensor:
        return self._assign(self._scaler(samples))[0]

    def _assign(self, samples: Samples) -> tuple[Tensor, Tensor]:
        """The Y-step. Also returns by how much Σ_v ‖Xᵛ − YCᵛWᵛ‖² is below Σ_v ‖Xᵛ‖²."""
        pairs = zip(samples.views, self.axes_, strict=True)
        points = torch.cat([for_products(view) @ axes.T for view, axes in pairs], 1)
        distances, labels = nearest_centres(points, torch.cat(self.centres_, 1)[None])
        return labels[0], (squared_lengths(points) - distances[0]).sum(dtype=torch.float64)
