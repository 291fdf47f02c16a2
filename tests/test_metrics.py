import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from tests.helpers import ROOT, seeds
from torch_mvc import InputError
from torch_mvc.metrics import evaluate, metric_collection


def scikit_learn_scores(true, found):
    table = metrics.cluster.contingency_matrix(true, found)
    (_, false_positives), (false_negatives, hits) = metrics.pair_confusion_matrix(true, found)
    f_denominator = 2 * hits + false_positives + false_negatives
    return {
        "acc": table[linear_sum_assignment(-table)].sum() / len(true),
        "nmi": metrics.normalized_mutual_info_score(true, found, average_method="max"),
        "purity": table.max(0).sum() / len(true),
        "ri": metrics.rand_score(true, found),
        "ari": metrics.adjusted_rand_score(true, found),
        "f_score": 2 * hits / f_denominator if f_denominator else 1,
    }


def test_worked_example():
    scores = evaluate(["a", "a", "a", "b", "b", "b"], [7, 7, -1, -1, 3, 3])
    expected = {"acc": 4 / 6, "purity": 5 / 6, "ri": 10 / 15, "f_score": 4 / 9, "ari": 8 / 33}
    assert scores == pytest.approx(expected | {"nmi": 2 / 3 * np.log(2) / np.log(3)})


@given(seeds, st.integers(1, 60), st.integers(1, 4), st.integers(1, 9))
def test_scores_match_scikit_learn(seed, n, n_classes, n_clusters):
    rng = np.random.default_rng(seed)
    true, found = rng.integers(n_classes, size=n), rng.integers(n_clusters, size=n)
    assert evaluate(true, found) == pytest.approx(scikit_learn_scores(true, found), abs=1e-12)


def test_a_million_samples_at_once_and_in_batches(device):
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=10**6)
    found = np.where(rng.random(10**6) < 0.7, true, rng.integers(5, size=10**6))
    expected = scikit_learn_scores(true, found)
    assert evaluate(true, found) == pytest.approx(expected, abs=1e-12)

    collection = metric_collection().to(device)
    batches = (torch.tensor(labels, device=device).chunk(7) for labels in (found, true))
    for preds, target in zip(*batches, strict=True):
        collection.update(preds, target)
    assert {k: float(v) for k, v in collection.compute().items()} == pytest.approx(expected)


def test_collection_forgets_on_reset():
    collection = metric_collection(prefix="val_")
    assert collection(torch.tensor([0, 0, 1, 1]), torch.tensor([0, 1, 0, 1]))["val_acc"] == 0.5
    collection.reset()
    collection.update(torch.tensor([5, 5, 2]), torch.tensor([0, 0, 1]))
    assert all(score == 1 for score in collection.compute().values())


def test_a_column_of_labels_is_accepted():
    assert evaluate(np.array([[1.0], [1.0], [2.0]]), torch.tensor([0, 0, 1]))["acc"] == 1


@pytest.mark.parametrize(
    ("true", "found", "message"),
    [
        ([0, 1], [0], "2 samples, but labels_pred has 1"),
        ([], [], "one label per sample"),
        (None, [0], "one label per sample"),
        (np.eye(2), [0, 1], r"shape \(2, 2\)"),
        ([0, np.nan], [0, 1], "NaN in row 1"),
        (["a", None], [0, 1], "missing labels"),
        (range(20000), range(20000), "past the limit"),
    ],
)
def test_bad_labels_are_named(true, found, message):
    with pytest.raises(InputError, match=message):
        evaluate(true, found)


def test_a_collection_pickled_by_an_earlier_release_still_scores():
    scores = pickle.loads((ROOT / "tests" / "saved" / "metric-collection.pickle").read_bytes())
    scores.update(torch.tensor([0, 0, 1, 1]), torch.tensor([1, 1, 0, 2]))
    assert scores.compute()["acc"] == 0.75
