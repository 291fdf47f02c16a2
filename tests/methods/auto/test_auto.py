"""AutoMVC beyond the contract that it shares with the other estimators."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import roc_auc_score

from torch_mvc import DWMVC, AutoMVC, DiMCLES, InputError
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate


def fit(views, n_clusters, present=None, **options):
    return AutoMVC(n_clusters, **{"random_state": 0} | options).fit(views, present=present)


def accuracy(labels, model):
    return evaluate(labels, model.labels_)["acc"]


@pytest.mark.parametrize("shape", ["rings", "moons"])
def test_long_shapes_stay_whole(shape, device):
    rings = make_circles(400, noise=0.04, factor=0.5, random_state=0)
    points, labels = rings if shape == "rings" else make_moons(400, noise=0.05, random_state=0)
    model = fit([points, points @ [[1, 2, 0], [0, 1, -1]]], 2, device=device)
    assert accuracy(labels, model) == 1
    assert "The clusters are separate" in model.account_


def test_small_clusters_beside_a_large_one_are_found():
    points, labels = make_blobs([450, 40, 20], n_features=10, random_state=0)
    assert accuracy(labels, fit([points[:, :5], points[:, 5:]], 3)) > 0.99


def test_a_view_that_no_other_confirms_loses_its_weight(planted, device):
    batches = np.eye(4)[np.random.default_rng(0).integers(4, size=120)]  # clean, but unrelated
    model = fit([*planted.views[:2], batches, np.ones((120, 5))], 4, device=device)
    assert accuracy(planted.labels, model) > 0.95
    assert model.view_weights_[2] < 0.1
    assert model.view_weights_[3] == 0
    assert "constant" in model.account_


def test_units_and_a_stray_value_do_no_harm():
    points, labels = make_blobs(300, centers=[[0, 0], [8, 8], [0, 9]], random_state=0)
    points[0] = 99999
    assert accuracy(labels, fit([(points * [1e-4, 1e4]).astype(np.float32)], 3)) > 0.99


class Table:
    """Draws views of three classes, and categories that have nothing to do with them."""

    def __init__(self, n=400):
        self.rng = np.random.default_rng(0)
        self.labels = self.rng.integers(3, size=n)

    def blobs(self, width):
        centres = 3 * self.rng.normal(size=(3, width))
        return self.rng.normal(centres[self.labels])

    def levels(self, width):
        return self.rng.normal(np.array([1, 10, 30])[self.labels, None].repeat(width, 1))

    def category(self, count):
        return np.eye(count)[self.rng.integers(count, size=len(self.labels))]

    def lacking(self, view, share):
        return np.where(np.arange(len(view))[:, None] < share * len(view), np.nan, view)


AWKWARD = {
    "a view that most lack": lambda t: [t.blobs(8), t.lacking(t.blobs(30), 0.7)],
    "some have only a category": lambda t: [
        *(t.lacking(t.blobs(10), 0.01) for _ in range(2)),
        t.category(2),
    ],
    "dummy columns": lambda t: [np.c_[t.blobs(6), t.category(2), t.category(40)]],
    "empty columns": lambda t: [np.c_[t.levels(3), np.zeros((400, 17))]],
    "one direction": lambda t: [t.levels(30)],
    "one direction among noise": lambda t: [np.c_[t.levels(5), t.rng.normal(size=(400, 25))]],
    "a stray new value": lambda t: [np.c_[t.blobs(8), np.r_[1, np.zeros(319), np.full(80, 9999)]]],
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_are_fitted_and_predicted(case, device):
    table = Table()
    views = AWKWARD[case](table)
    model = fit([view[:320] for view in views], 3, device=device)
    labels = np.r_[model.labels_, model.predict([view[320:] for view in views])]
    assert evaluate(table.labels, labels)["acc"] > 0.97


def test_ties_do_not_make_unrelated_categories_confirm_each_other(device):
    table = Table(1000)
    views = [table.blobs(10), table.blobs(10), table.category(2), table.category(4)]
    model = fit(views, 3, device=device)
    assert model.view_weights_[2:].sum() < 0.1
    assert accuracy(table.labels, model) > 0.97


def test_data_that_cannot_be_trusted_is_named(planted):
    def notes(views, k=4):
        return " ".join(fit(views, k).notes_)

    assert notes(planted.views) == notes(planted.views[:1]) == ""
    shuffled = np.random.default_rng(0).permutation(planted.views[1])
    assert "rows in different orders" in notes([planted.views[0], shuffled])


def test_equal_samples_are_never_split(planted):
    model = fit([np.eye(4)[planted.labels]], 5)
    assert (model.n_clusters_, accuracy(planted.labels, model)) == (4, 1)
    assert "Only 4 samples differ" in model.account_


def test_a_much_repeated_row_is_no_cluster(planted, device):
    rows = np.r_[np.arange(120), np.zeros(200, int)]
    model = fit([view[rows] for view in planted.views], 4, device=device)
    assert accuracy(planted.labels[rows], model) > 0.98
    assert len(model.confidence_) == len(model.embedding_) == 320


@pytest.mark.parametrize("n_clusters", [3, "auto"])
@pytest.mark.parametrize("n_distinct", [1, 4])
def test_repeated_rows_far_from_the_rest_are_a_cluster(n_distinct, n_clusters):
    points, labels = make_blobs([100, 100, n_distinct], 16, shuffle=False, random_state=0)
    rows = np.r_[np.arange(200), 200 + np.arange(200) % n_distinct]
    assert accuracy(labels[rows], fit(np.split(points[rows], [6], 1), n_clusters)) == 1


def test_a_long_cluster_is_not_halved_beside_a_small_one_that_it_touches():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [400, 40])
    latent = rng.normal(size=(440, 2)) + np.array([0, 4.5]) * labels[:, None]
    views = [latent @ rng.normal(size=(2, 6)) + rng.normal(0, 0.3, (440, 6)) for _ in range(2)]
    assert accuracy(labels, fit(views, 2)) > 0.95


def test_two_tiny_clusters_do_not_halve_a_large_one():
    points, labels = make_blobs([2000, 10, 10], 13, random_state=2)
    assert accuracy(labels, fit(np.split(points, [5], 1), 3)) == 1


def test_long_hashed_documents_make_a_small_model():
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    counts = scipy.sparse.coo_array(rng.poisson(0.5 + 2 * (np.arange(600) % 3 == labels[:, None])))
    columns = rng.choice(2**20, 600, replace=False)[counts.col]
    model = fit([scipy.sparse.csr_array((counts.data, (counts.row, columns)), (90, 2**20))], 3)
    assert accuracy(labels, model) == 1
    assert len(pickle.dumps(model)) < 10**7


def test_answers_to_a_few_questions_cluster_by_how_often_they_occur():
    rng = np.random.default_rng(0)
    labels = rng.choice(2, 3000, p=[0.7, 0.3])
    views = [(rng.random((3000, 4)) < 0.1) ^ (labels[:, None] == 1) for _ in range(2)]
    assert accuracy(labels, fit(views, 2)) > 0.97


def test_documents_without_words_have_no_say_and_no_confidence():
    rng, labels = np.random.default_rng(0), np.arange(200) % 4
    rates = 0.02 + 0.4 * (np.arange(100) % 4 == labels[:, None])
    views = [scipy.sparse.csr_array(rng.poisson(rates) * (np.arange(200) >= 9)[:, None])] * 2
    model = fit(views, 4)
    assert evaluate(labels[9:], model.labels_[9:])["acc"] > 0.97
    assert not model.confidence_[:9].any()
    assert model.confidence_[9:].min() > 0
    assert "9 samples have only zeros" in model.account_


def test_wrong_samples_have_low_confidence(device):
    data = make_synthetic(400, 4, n_views=2, n_features=20, noise=1.6)
    model = fit(data.views, 4, device=device)
    class_of = [np.bincount(data.labels[model.labels_ == c]).argmax() for c in range(4)]
    right = np.take(class_of, model.labels_) == data.labels
    assert 0.7 < right.mean() < 0.97
    assert roc_auc_score(right, model.confidence_) > 0.8
    assert 0 <= model.confidence_.min() < model.confidence_.max() <= 1


def test_the_account_has_every_candidate(planted):
    model = fit(planted.views, 4, methods=["dwmvc"])
    assert [name for name in model.candidates_ if "tree" not in name] == ["DWMVC"]
    lines = [" ".join(line.split()) for line in model.account_.splitlines()]
    for name, score in zip(model.candidates_, model.candidate_scores_, strict=True):
        assert f"{name} {score:.3f}" in lines
    assert model.objective_ == [np.dot(model.candidate_scores_, model.candidate_weights_)]


def test_a_method_that_refuses_the_data_is_named(planted, monkeypatch):
    monkeypatch.setattr(DWMVC, "_memory", lambda *_: (1e18, "Use less"))
    model = fit(planted.views, 4, methods=["dwmvc", "dimcles"])
    assert model.candidates_[-2:] == ["tree 6", "DiMCLES"]
    assert "Left out DWMVC." in model.account_


def test_a_graph_in_many_parts_joins_the_nearest():
    """Each of 3 classes has 4 tight groups, whose members link only to each other."""
    rng, group = np.random.default_rng(0), np.arange(480) % 12
    centres = 4 * rng.normal(size=(3, 10))[np.arange(12) % 3] + rng.normal(size=(12, 10))
    assert accuracy(group % 3, fit([centres[group] + 0.01 * rng.normal(size=(480, 10))], 3)) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": "many"}, "n_clusters.*list.*'auto'.* not 'many'"),
        ({"n_clusters": []}, r"n_clusters.* not \[\]"),
        ({"n_clusters": [0, 2]}, "n_clusters.* at least 1, not 0"),
        ({"n_clusters": [2, 121]}, "n_clusters=121 is more than the 120 samples"),
        ({"methods": "dwmvc"}, "methods must be a list"),
        ({"methods": ["pca"]}, "one of 'dimcles', 'subspace_fusion', 'dwmvc', not 'pca'"),
    ],
)
def test_bad_settings_are_named(planted, options, message):
    with pytest.raises(InputError, match=message):
        AutoMVC(**options).fit(planted.views)


def test_other_estimators_point_to_it(planted):
    with pytest.raises(InputError, match="Only AutoMVC"):
        DiMCLES("auto").fit(planted.views)


@pytest.mark.parametrize(("name", "least"), [("orl", 0.84), ("bbcsport", 0.95), ("webkb", 0.93)])
def test_benchmarks(load_benchmark, name, least, device):
    data = load_benchmark(name)
    assert accuracy(data.labels, fit(data.views, data.n_classes, device=device)) > least
