"""New samples."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn.exceptions import NotFittedError

from tests.helpers import to_numpy
from tests.reference import dwmvc as reference
from torch_mvc import DWMVC, MCLES, DiMCLES, InputError, SubspaceFusion
from torch_mvc.methods.subspace_fusion import estimator as subspace_fusion
from torch_mvc.metrics import evaluate


def split(views):
    return [view[:90] for view in views], [view[90:] for view in views]


def accuracy(planted, model, new_labels):
    """Of the new samples, under the numbering of the fitted ones."""
    class_of = [np.bincount(planted.labels[:90][model.labels_ == c]).argmax() for c in range(4)]
    return np.mean(np.take(class_of, new_labels) == planted.labels[90:])


def test_new_samples_join_their_clusters(model, planted, device, both_solvers):
    old, new = split(planted.views)
    before = dict(vars(model.set_params(device=device).fit(old)))
    labels = model.predict(new)
    assert isinstance(labels, np.ndarray)
    assert accuracy(planted, model, labels) > 0.96
    assert all(value is before[name] for name, value in vars(model).items())
    assert evaluate(model.labels_, model.predict(old))["acc"] > 0.98


def test_a_sample_is_labelled_whatever_comes_with_it(model, planted, monkeypatch):
    monkeypatch.setattr(subspace_fusion, "PREDICTION_ROWS", 7)
    old, new = split([planted.views[0] + 1013, planted.views[1][:, :1], planted.views[2]])
    labels = model.set_params(n_clusters=9).fit(old).predict(new)
    alone = [model.predict([view[i : i + 1] for view in new])[0] for i in range(30)]
    assert labels.tolist() == alone


@pytest.mark.parametrize("sparse_in_fit", [False, True])
def test_any_container_serves(model, planted, device, sparse_in_fit):
    old, new = split([np.maximum(view, 0) for view in planted.views])
    model.set_params(device=device).fit(
        [scipy.sparse.csr_array(v) if sparse_in_fit else v for v in old]
    )
    labels = model.predict(new)
    assert accuracy(planted, model, labels) > 0.9
    assert model.predict([scipy.sparse.csr_array(view) for view in new]).tolist() == labels.tolist()
    with torch.device("meta"):  # what strays there would stay on the CPU beside a GPU
        found = model.predict([torch.tensor(view, device=device).double() for view in new])
    assert (found.device.type, found.tolist()) == (device.type, labels.tolist())


def test_new_samples_may_lack_views(model, planted, device):
    old, new = split(planted.views)
    labels = model.set_params(device=device).fit(old).predict([None, *new[1:]])
    assert accuracy(planted, model, labels) > 0.9
    assert model.predict([new[0] * np.nan, *new[1:]]).tolist() == labels.tolist()
    assert model.predict(new, present=np.tile([0, 1, 1], (30, 1))).tolist() == labels.tolist()


@pytest.mark.parametrize(
    "variant",
    [
        *(DWMVC(view=1), DWMVC(view="concatenated"), DWMVC(similarity_weight=0, prior="uniform")),
        *(DWMVC(n_neighbors=None, gamma=50), DWMVC(dtype="float64"), DiMCLES(dtype="float64")),
        *(SubspaceFusion(idf=True, ridge=0), SubspaceFusion(closed_form=True, beta=0, tol=1)),
    ],
    ids=repr,
)
def test_every_variant_predicts(variant, planted, device):
    old, new = split(planted.views)
    variant.set_params(n_clusters=4, random_state=0, device=device).fit(old)
    assert accuracy(planted, variant, variant.predict(new)) > 0.8  # one view alone gives 0.83


def test_dwmvc_takes_the_cluster_with_the_best_objective(device):
    counts = np.random.default_rng(0).poisson(2, (50, 12)).astype(float)
    counts[:30, 0] = 0  # a word that the fit has not seen
    model = DWMVC(5, similarity_weight=0, scaling="unit", dtype="float64", device=device)
    model.fit([counts[:30]])
    for row, label in zip(counts[30:], model.predict([counts[30:]]), strict=True):
        sums = np.eye(5)[model.labels_].T @ counts[:30]
        joints = [sums + np.outer(np.eye(5)[t], row) for t in range(5)]
        assert label == np.argmax([reference.mutual_information(p / p.sum()) for p in joints])


@pytest.mark.parametrize("method", [DiMCLES, MCLES, SubspaceFusion])
def test_transform_lands_beside_the_fitted_samples(method, planted, device):
    old, new = split(planted.views)
    model = method(4, device=device)
    embedding = model.fit_transform(old)
    np.testing.assert_allclose(embedding, to_numpy(model.embedding_))
    means = np.array([embedding[planted.labels[:90] == c].mean(0) for c in range(4)])
    error = np.linalg.norm(model.transform(new) - means[planted.labels[90:]])
    assert error < 0.2 * np.linalg.norm(means[planted.labels[90:]])


def test_mismatches_are_named(model, planted):
    with pytest.raises(NotFittedError):
        model.predict(planted.views)
    first, *rest = planted.views
    table = pd.DataFrame(first).add_prefix("f")
    model.fit([table, *rest])
    for views, message in [
        (rest, "fitted on 3 views, but got 2"),
        ([first[:, 1:], *rest], "View 0 has 29 features, but the model was fitted on 30"),
        ([table.iloc[:, ::-1], *rest], "View 0 has the column 'f29' where the fit had 'f0'"),
        ([None] * 3, "at least one view"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(views)


def test_a_failed_fit_leaves_the_last_one_whole(model, planted):
    labels = model.fit(planted.views).predict(planted.views)
    with pytest.raises(InputError, match="all zeros"):
        model.fit([np.zeros((9, 2))])
    np.testing.assert_array_equal(model.predict(planted.views), labels)
