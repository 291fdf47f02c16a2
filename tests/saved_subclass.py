"""A user's own method. Files in saved/ name this class, and hold its private attributes."""

import torch

from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.ops.kmeans import kmeans


class NearestMean(MultiViewClusterer):
    def __init__(
        self,
        n_clusters=8,
        *,
        max_iter=50,
        device="cpu",
        dtype="float32",
        random_state=0,
        verbose=True,
    ):
        self.n_clusters, self.max_iter, self.device = n_clusters, max_iter, device
        self.dtype, self.random_state, self.verbose = dtype, random_state, verbose

    def _fit(self, samples, dtype, generator):
        result = kmeans(self._joined(samples), self.n_clusters, 5, generator, self.max_iter)
        # The library's own estimators have had attributes of these names.
        self._offsets, self._views = result.centres, len(samples.views)
        self.objective_, self.converged_ = [0.0], result.converged
        return result.labels

    def _predict(self, samples):
        return torch.cdist(self._joined(samples), self._offsets).argmin(1)

    def _joined(self, samples):
        return torch.cat([view.to_dense().float() for view in samples.views], 1)
