"""The solvers for large inputs: the same results, and nothing of size n × n."""

import numpy as np
import pytest
import scipy.sparse
import torch
from sklearn.base import clone
from torch.utils._python_dispatch import TorchDispatchMode

from tests.helpers import to_numpy
from torch_mvc import DiMCLES, SubspaceFusion
from torch_mvc.baselines import Spectral
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate


class LargestTensor(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and not result.is_sparse:
            self.elements = max(self.elements, result.untyped_storage().nbytes() // result.itemsize)
        return result


def test_no_square_matrix_and_no_dense_copy_of_a_sparse_view(model, tune):
    n, width = 2500, 4000
    tune(block_elements=2**20)
    data, rng = make_synthetic(n, 4, n_views=1, n_features=8, noise=0.5), np.random.default_rng(0)
    words = (50 * data.labels[:, None] + rng.integers(80, size=(n, 10))) * 16
    entries = np.ones(words.size), (np.repeat(np.arange(n), 10), words.ravel())
    views = [*data.views, scipy.sparse.csr_array(entries, (n, width))]
    smaller = {"latent_dim": 10, "n_neighbors": 20, "tol": 10, "methods": []}
    model.set_params(**{name: smaller[name] for name in smaller.keys() & model.get_params()})
    with LargestTensor() as largest:
        labels = model.set_params(device="cpu").fit(views).predict([v[:300] for v in views])
    assert largest.elements < n * n / 4
    assert evaluate(data.labels[:300], labels)["acc"] > 0.95


@pytest.mark.parametrize("method", [SubspaceFusion, Spectral])
def test_a_graph_in_more_than_k_pieces_joins_the_nearest(device, both_solvers, method):
    """Each of 3 classes has 5 tight groups, whose members link only to each other."""
    rng, group = np.random.default_rng(0), np.arange(300) % 15
    centres = [
        3 * rng.normal(size=(3, 30))[np.arange(15) % 3] + rng.normal(size=(15, 30)) for _ in "ab"
    ]
    views = [each[group] + 0.01 * rng.normal(size=(300, 30)) for each in centres]
    model = method(3, n_neighbors=10, device=device, random_state=0).fit(views)
    assert "The graph has 15 components" in model.notes_[-1]
    assert evaluate(group % 3, model.labels_)["acc"] == 1
    np.testing.assert_array_equal(model.predict(views), model.labels_)


@pytest.mark.parametrize("n_features", [20, 300])
def test_dimcles_agrees_on_both_sides_of_the_switch(device, use_large_solvers, n_features):
    views = make_synthetic(200, 5, n_features=n_features).views
    model = DiMCLES(5, device=device, random_state=0)
    small = clone(model).fit(views)
    use_large_solvers()
    large = model.fit(views)
    np.testing.assert_allclose(large.objective_, small.objective_, rtol=1e-3)
    np.testing.assert_allclose(to_numpy(large.affinity_), to_numpy(small.affinity_), atol=5e-3)
    np.testing.assert_array_equal(large.labels_, small.labels_)


@pytest.mark.parametrize("n_samples", [300, 3000])
def test_cuda_agrees_with_the_cpu(model, cuda, n_samples):
    data = make_synthetic(n_samples, 4)
    fits = [clone(model).set_params(device=device).fit(data.views) for device in ("cpu", cuda)]
    assert fits[1].objective_[-1] == pytest.approx(fits[0].objective_[-1], rel=1e-3)
    assert evaluate(fits[0].labels_, fits[1].labels_)["acc"] > 0.98
