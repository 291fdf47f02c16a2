"""AutoMVC beyond the contract that it shares with the other estimators."""

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.datasets import make_blobs, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import mutual_info_score, roc_auc_score

import torch_mvc
from tests.helpers import CPU, seeds, to_numpy, with_gaps
from torch_mvc import AutoMVC, DiMCLES, InputError
from torch_mvc.datasets import make_synthetic
from torch_mvc.methods.auto import graphs, papers
from torch_mvc.methods.auto.judge import Judge
from torch_mvc.methods.auto.preparation import informative, recipes
from torch_mvc.methods.auto.space import build_spaces
from torch_mvc.methods.auto.whitening import components
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate


def fit(views, n_clusters, present=None, **options):
    return AutoMVC(n_clusters, **{"random_state": 0} | options).fit(views, present=present)


def accuracy(labels, model):
    return evaluate(labels, model.labels_)["acc"]


@given(seeds, st.integers(30, 80))
def test_components_are_those_of_the_centred_views(device, both_solvers, seed, n):
    samples = with_gaps(np.random.default_rng(seed), n, [4, 2, 3], device)
    joined, present = np.hstack([to_numpy(v) for v in samples.views]), to_numpy(samples.present)
    centred = joined - present @ np.linalg.lstsq(present, joined, rcond=None)[0]
    scores = to_numpy(components(samples, 3).scores)
    np.testing.assert_allclose(scores @ scores.T, centred @ centred.T, atol=1e-7)
    assert (np.diff(scores.var(0)) <= 1e-12).all()


KINDS = {
    "words": (lambda rng: rng.poisson(0.1, (60, 80)), ["root, idf, unit length"]),
    "hashed words": (
        lambda rng: rng.poisson(0.1, (60, 80)) * rng.choice([-1, 1], 80),
        ["root, idf, unit length"],
    ),
    "histograms": (lambda rng: rng.poisson(3, (60, 20)), ["root, unit length", "root, z-scores"]),
    "topics": (lambda rng: rng.dirichlet([1] * 5, 60), ["root, unit length", "root, z-scores"]),
    "embeddings": (lambda rng: rng.normal(size=(60, 20)), ["centred, unit length", "z-scores"]),
    "levels": (
        lambda rng: rng.normal(size=(60, 20)) + rng.normal(0, 9, (60, 1)),
        ["centred", "z-scores"],
    ),
    "dummies": (
        lambda rng: np.c_[rng.random((60, 3)), np.eye(30)[rng.integers(30, size=60)]],
        ["z-scores"],
    ),
    "readings": (lambda rng: 1013 + rng.normal(size=(60, 4)), ["z-scores"]),
    "mixed units": (lambda rng: rng.normal(size=(60, 20)) * [1e4, *[1] * 19], ["z-scores"]),
}


@pytest.mark.parametrize("kind", KINDS)
@given(seeds, st.booleans())
def test_each_kind_of_view_gets_its_recipes_and_a_variance_of_one(kind, seed, sparse):
    make, expected = KINDS[kind]
    view, present = make(np.random.default_rng(seed)).astype(float), np.arange(60) % 7 > 0
    views = [scipy.sparse.csr_array(view) if sparse else view, np.ones((60, 1))]
    samples = as_samples(views, CPU, np.c_[present, np.ones(60)])
    found = recipes(*next(samples.each_view()))
    assert [recipe.description for recipe in found] == expected
    for recipe in found:
        scaled = recipe.apply(*next(samples.each_view()), torch.float64)
        scaled, says = map(to_numpy, (scaled, informative(recipe, scaled, samples.present[:, 0])))
        np.testing.assert_array_equal(says, present & view.any(1))
        assert scaled[says > 0].var(0).sum() == pytest.approx(1)
        assert not scaled[says == 0].any()


@given(seeds, st.integers(2, 5))
def test_the_scores_are_those_of_their_definitions(seed, k):
    rng = np.random.default_rng(seed)
    (space,) = build_spaces(with_gaps(rng, 50, [4, 2]), k, torch.float64)
    labels, judge = rng.permutation(np.arange(50) ** 2 // 7 % k), Judge([space])
    members, information, modularity = np.eye(k)[labels], 0, 0
    for nearest, weight in zip(space.neighbours, judge.weights.tolist(), strict=True):
        links = np.zeros((50, 50))
        np.put_along_axis(links, nearest.columns.numpy(), nearest.weights.numpy(), 1)
        table = members.T @ links @ members / links.sum()
        information += weight * mutual_info_score(None, None, contingency=np.round(1e9 * table))
        modularity += weight * (table.trace() - table.sum(0) @ table.sum(1))
    expected = information / np.sqrt(entropy(members.sum(0)) * np.log(k))
    assert judge.score(torch.tensor(labels), k) == pytest.approx(expected, abs=1e-6)
    assert judge.modularity(torch.tensor(labels), k) == pytest.approx(max(modularity, 0))


def test_rings_need_the_near_graph(device):
    points, labels = make_circles(400, noise=0.04, factor=0.5, random_state=0)
    model = fit([points, points @ [[1, 2, 0], [0, 1, -1]]], 2, device=device)
    assert accuracy(labels, model) == 1
    assert model.candidates_[np.argmax(model.candidate_weights_)] == "near graph"


def test_small_clusters_beside_a_large_one_are_found():
    points, labels = make_blobs([450, 40, 20], n_features=10, random_state=0)
    assert accuracy(labels, fit([points[:, :5], points[:, 5:]], 3, methods=[])) > 0.99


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
    model = fit(views, 3, device=device, methods=[])
    assert model.view_weights_[2:].sum() < 0.1
    assert accuracy(table.labels, model) > 0.97


def test_data_that_cannot_be_trusted_is_named(planted):
    def notes(views, k=4):
        return " ".join(fit(views, k, methods=[]).notes_)

    assert notes(planted.views) == notes(planted.views[:1]) == ""
    shuffled = np.random.default_rng(0).permutation(planted.views[1])
    assert "rows in different orders" in notes([planted.views[0], shuffled])
    assert "Only 4 samples differ" in notes([np.eye(4)[planted.labels]], 5)


@pytest.mark.parametrize("n_samples", [2, 3, 9])
def test_a_handful_of_samples_gets_two_clusters(n_samples):
    assert fit([np.random.default_rng(0).random((n_samples, 3))], "auto").n_clusters_ == 2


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
    model = fit(data.views, 4, device=device, methods=[])
    class_of = [np.bincount(data.labels[model.labels_ == c]).argmax() for c in range(4)]
    right = np.take(class_of, model.labels_) == data.labels
    assert 0.7 < right.mean() < 0.97
    assert roc_auc_score(right, model.confidence_) > 0.8
    assert 0 <= model.confidence_.min() < model.confidence_.max() <= 1


@pytest.mark.parametrize(("n_samples", "k"), [(100, 2), (150, 3), (280, 7), (360, 24)])
def test_the_number_of_clusters_is_estimated(device, n_samples, k):
    data = make_synthetic(n_samples, k, n_features=20, noise=0.8)
    model = fit(data.views, "auto", device=device, methods=[])
    assert (model.n_clusters, model.n_clusters_) == ("auto", k)
    assert model.cluster_counts_[np.argmax(model.cluster_count_scores_)] == k
    assert accuracy(data.labels, model) > 0.97
    given = fit(data.views, k, device=device, methods=[])
    assert (given.objective_, given.cluster_counts_) == (model.objective_, [])


@pytest.mark.parametrize("counts", [range(2, 7), [6, 4, 2], np.array([3, 4])], ids=str)
def test_given_numbers_are_chosen_among_and_saved(planted, counts, tmp_path):
    fit(planted.views, counts, methods=[]).save(tmp_path / "model")
    model = torch_mvc.load(tmp_path / "model")
    assert (model.n_clusters_, model.cluster_counts_) == (4, sorted(counts))
    assert model.fit(planted.views).n_clusters_ == 4


def test_the_account_has_every_candidate(planted):
    model = fit(planted.views, 4, methods=["dwmvc"])
    assert [name for name in model.candidates_ if "," not in name] == ["DWMVC"]
    lines = [" ".join(line.split()) for line in model.account_.splitlines()]
    rows = model.candidates_, model.candidate_scores_, model.candidate_weights_
    for name, score, weight in zip(*rows, strict=True):
        assert f"{name} {score:.3f} {weight:.0%}" in lines
    assert sum(model.candidate_weights_) == pytest.approx(1)


def test_costly_candidates_are_left_out_and_named(planted, monkeypatch):
    monkeypatch.setattr(papers, "MAX_MERGE_WORK", 100)
    model = fit(planted.views, 4)
    assert {"DiMCLES", "SubspaceFusion", "DWMVC"} - {*model.candidates_} == {"DWMVC"}
    assert "Left out DWMVC. It is slow" in model.account_
    monkeypatch.setattr(graphs, "MAX_SMALL_SAMPLES", 100)
    model = fit(planted.views, 4)
    assert {name.split()[0] for name in model.candidates_} == {"near", "whitened", "components,"}
    assert "Left out the wide graphs and the papers' methods" in model.account_
    assert accuracy(planted.labels, model) > 0.97


def test_a_candidate_that_is_left_out_is_printed_once(planted, monkeypatch, capsys):
    monkeypatch.setattr(papers, "MAX_MERGE_WORK", 100)
    print(fit(planted.views, 4, methods=["dwmvc"]).account_)
    assert "".join(capsys.readouterr()).count("Left out DWMVC") == 1


def test_a_graph_in_too_many_pieces_is_left_out():
    """Each of 3 classes has 4 tight groups, whose members link only to each other."""
    rng, group = np.random.default_rng(0), np.arange(480) % 12
    centres = 4 * rng.normal(size=(3, 10))[np.arange(12) % 3] + rng.normal(size=(12, 10))
    model = fit([centres[group] + 0.01 * rng.normal(size=(480, 10))], 3, methods=[])
    assert "Left out near graph. It has more than 3 components." in model.notes_
    assert accuracy(group % 3, model) == 1


def test_max_iter_bounds_the_last_k_means():
    with pytest.warns(ConvergenceWarning, match="AutoMVC stopped at max_iter=1"):
        fit([np.random.default_rng(0).random((200, 3))], 6, methods=[], max_iter=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": "many"}, "n_clusters.*list.*'auto'.* not 'many'"),
        ({"n_clusters": []}, r"n_clusters.* not \[\]"),
        ({"n_clusters": [1, 2]}, "n_clusters.* at least 2, not 1"),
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
