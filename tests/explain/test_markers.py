"""Markers and view support, against scikit-learn and on planted data."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from tests.helpers import seeds
from torch_mvc import DiMCLES, InputError, explain
from torch_mvc.explain import column_blocks

LABELS = np.arange(90) % 3
IDS = pd.Index([f"s{i}" for i in range(90)])
VALUES = {
    "counts": lambda rng, shape: rng.poisson(0.8, shape).astype(float),
    "large counts": lambda rng, shape: rng.geometric(0.02, shape) * (rng.random(shape) < 0.6) * 1.0,
    "signed ties": lambda rng, shape: rng.normal(size=shape).round(),  # with −0 among the zeros
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "equal in float32": lambda rng, shape: 1 + 1e-12 * rng.integers(0, 5, shape),
}


def with_stored_zeros(matrix):
    rows, columns = np.nonzero((matrix != 0) | (np.arange(matrix.shape[1]) % 2 == 0))
    return scipy.sparse.csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)


def with_repeated_entries(matrix):
    once = scipy.sparse.csr_matrix(matrix)
    parts = once.data.repeat(2) / 2, once.indices.repeat(2), 2 * once.indptr
    return scipy.sparse.csr_matrix(parts, matrix.shape)


FORMS = {
    "numpy": np.asarray,
    "pandas": pd.DataFrame,
    "tensor": torch.tensor,
    "sparse tensor": lambda matrix: torch.tensor(matrix).to_sparse(),
    "csc": scipy.sparse.csc_matrix,
    "coo": scipy.sparse.coo_array,
    "stored zeros": with_stored_zeros,
    "repeated entries": with_repeated_entries,
}


@pytest.fixture
def genes():
    values = 4 * np.eye(3, 4)[LABELS] + np.random.default_rng(0).normal(size=(90, 4))
    return pd.DataFrame(values, IDS, ["a", "b", "c", "noise"])


def assert_rows_are_right(table, matrix, labels):
    """Also that a row is there exactly if both sides have a value."""
    rows = {(row.cluster, row.feature): row for row in table.itertuples()}
    for cluster in np.unique(labels):
        for feature, column in enumerate(matrix.T.astype(float)):
            inside, outside = (
                column[~np.isnan(column) & ((labels == cluster) == side)] for side in (True, False)
            )
            if len(inside) and len(outside):
                auc = (np.sign(inside[:, None] - outside).mean() + 1) / 2
                expected = auc, inside.mean(), outside.mean(), np.mean(inside != 0)
                expected += np.mean(outside != 0), len(inside), len(outside)
                assert rows.pop((cluster, feature))[4:] == pytest.approx(expected, abs=1e-12)
    assert not rows


@pytest.mark.parametrize("kind", VALUES)
def test_aucs_equal_scikit_learns(kind, device):
    matrix = VALUES[kind](np.random.default_rng(0), (90, 3))
    views = {"dense": matrix, "sparse": scipy.sparse.csr_array(matrix)}
    table = explain.markers(views, LABELS, device=device)
    expected = [
        roc_auc_score(row.cluster == LABELS, matrix[:, row.feature]) for row in table.itertuples()
    ]
    assert len(table) == 18
    np.testing.assert_allclose(table.auc, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", VALUES)
@given(seed=seeds, form=st.sampled_from(list(FORMS)), gaps=st.sampled_from([0, 0, 0.3]))
def test_every_column_follows_its_definition(kind, seed, form, gaps, device, tune):
    rng = np.random.default_rng(seed)
    tune(elementwise_elements=int(rng.choice([50, 2**18])))
    n = rng.integers(4, 60)
    labels = np.r_[-7, 40, rng.choice([-7, 3, 10], n - 2)]  # one cluster has a single member
    matrix = VALUES[kind](rng, (n, 7))
    matrix[:, 1:][rng.random((n, 6)) < gaps] = np.nan
    matrix[:, 0], matrix[:, 3] = 2, 0  # the first also keeps a sparse row from counting as missing
    table = explain.markers([FORMS[form](matrix)], labels, device=device)
    assert_rows_are_right(table, matrix, labels)
    assert table.cluster.is_monotonic_increasing
    assert (table.groupby("cluster").auc.diff().dropna() <= 0).all()


@given(seed=seeds, form=st.sampled_from(["stored zeros", "repeated entries"]))
def test_a_large_csr_matrix_is_ranked_in_slabs(seed, form, device, tune, monkeypatch):
    tune(block_elements=40)
    monkeypatch.setattr(column_blocks, "MIN_ROW_PIECE", 1)
    rng = np.random.default_rng(seed)
    matrix = rng.poisson(rng.random(11) * rng.integers(0, 3, (30, 1))).astype(float)
    table = explain.markers([FORMS[form](matrix)], LABELS[:30], device=device)
    assert_rows_are_right(table, matrix, LABELS[:30])


def test_hundreds_of_clusters(device):
    rng = np.random.default_rng(0)
    labels, matrix = np.arange(900) % 300, rng.poisson(3, (900, 4))
    table = explain.markers([scipy.sparse.csr_array(matrix)], labels, device=device)
    ranks = pd.DataFrame(stats.rankdata(matrix, axis=0)).groupby(labels).sum().to_numpy()
    np.testing.assert_allclose(table.auc, (ranks[table.cluster, table.feature] - 6) / (3 * 897))


def test_names_and_top(genes):
    sites = pd.DataFrame({"organ": np.array(["gut", "lung", "skin"])[LABELS]}, IDS)
    labels = pd.Categorical.from_codes(LABELS, ["z", "x", "y"]).add_categories("unused")
    table = explain.markers({"rna": genes, "site": sites}, labels, top=1)
    assert table.cluster.tolist() == list("zzxxyy")
    assert table.view.tolist() == ["rna", "site"] * 3
    assert table.feature.tolist() == ["a", "organ=gut", "b", "organ=lung", "c", "organ=skin"]
    assert table.auc.min() > 0.98


def test_labels_are_matched_by_id(genes, device):
    expected = explain.markers([genes], LABELS, device=device)
    shuffled = pd.Series(LABELS, IDS).sample(frac=1, random_state=0)
    cells = anndata.AnnData(genes)
    for views, labels in [([genes], shuffled), (cells, shuffled), ([genes[::-1]], LABELS[::-1])]:
        pd.testing.assert_frame_equal(explain.markers(views, labels, device=device), expected)
    numbered = genes.reset_index(drop=True), pd.Series(LABELS).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(explain.markers([numbered[0]], numbered[1]), expected)


def test_an_estimator_brings_its_ids(genes, device):
    model = DiMCLES(3, device=device, random_state=0).fit([genes])
    table = explain.markers([genes[::-1]], model, top=1)
    assert table.feature.tolist() == ["a", "b", "c"]


def test_missing_views_and_labels_are_skipped(genes, device):
    blank = genes.to_numpy(copy=True)
    blank[:30] = np.nan
    marked = scipy.sparse.lil_array(np.nan_to_num(blank))
    marked[:30, 0] = np.nan
    mask = np.c_[np.ones(90), np.arange(90) >= 30]
    no_labels = [None] * 30 + LABELS[30:].tolist()
    expected = explain.markers([genes[30:]], LABELS[30:]).auc.tolist()
    for second, labels, present in [
        (genes[30:][::-1], LABELS, None),
        (blank, LABELS, None),
        (marked, LABELS, None),
        (genes, LABELS, mask),
        (genes, no_labels, None),
        (genes, np.ma.masked_array(LABELS, np.arange(90) < 30), None),
        (genes, pd.Series(LABELS, IDS)[30:], None),
    ]:
        table = explain.markers([genes, second], labels, present=present, device=device)
        assert table.auc[table.view == 1].tolist() == expected


def test_sparse_data_stays_sparse_and_unchanged(device):
    n = 200_000  # a dense copy would take 320 GB
    labels = np.arange(n) % 2
    columns = np.where(labels == 0, 123_456, np.arange(n))
    matrix = scipy.sparse.csr_array((np.ones(n), columns, np.arange(n + 1)), (n, n))
    before = matrix.copy()
    table = explain.markers([matrix], labels, top=1, device=device)
    assert table.feature[0] == 123_456
    assert (matrix != before).nnz == 0


@pytest.mark.parametrize("function", [explain.markers, explain.view_support])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.zeros(90), "all in one cluster"),
        (LABELS[1:], "89 labels for the 90 samples"),
        (np.eye(3)[LABELS], "one label per sample"),
        (pd.Series(LABELS, IDS + "x"), "none in common"),
        ([None] * 90, "None of the samples"),
        (DiMCLES(3), "not fitted"),
    ],
)
def test_bad_labels(genes, function, labels, message):
    with pytest.raises(InputError, match=message):
        function([genes], labels)


def test_bad_views(genes):
    with pytest.raises(InputError, match="View rna has infinity in column 1"):
        explain.markers({"rna": genes.assign(b=np.inf)}, LABELS)
    with pytest.raises(InputError, match="differ in length"):
        explain.markers([np.ones((90, 2)), np.ones((80, 2))], LABELS)
    with pytest.raises(InputError, match="top"):
        explain.markers([genes], LABELS, top=0)


def test_a_view_supports_the_clusters_that_it_sets_apart(device):
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b", "c", "d"], [150, 100, 40, 10])

    def apart(cluster):
        return rng.normal(size=(300, 20)) + 3 * (labels == cluster)[:, None]

    views = {
        "first": apart("a"),
        "last": apart("d"),
        "counts": scipy.sparse.csr_array(
            rng.poisson(0.3 + 3 * np.outer(labels == "c", np.arange(60) < 9))
        ),
        "noise": apart(""),
        "constant": np.ones((300, 3)),
        "lacking": np.where((labels == "b")[:, None], np.nan, apart("a")),
    }
    support = explain.view_support(views, labels, device=device)
    assert support.index.tolist() == list("abcd")
    assert support.columns.tolist() == list(views)
    assert min(support["first"]["a"], support["last"]["d"], support["counts"]["c"]) > 0.85
    assert support[["noise", "constant"]].abs().max(axis=None) < 0.12
    assert max(support["last"]["a"], support["counts"]["d"]) < 0.25
    assert support.isna().to_numpy().sum() == 1
    assert np.isnan(support["lacking"]["b"])


def test_ties_and_single_members_get_no_support(device):
    labels = np.r_[np.repeat([0, 1, 2], 100), 3]  # sorted, so that ties by position would favour 0
    coins = np.random.default_rng(0).integers(0, 2, (301, 2))
    support = explain.view_support([coins, np.eye(4)[labels]], labels, device=device)
    assert support[0].abs().max() < 0.1
    assert support[1][:3].min() > 0.95
    assert support.loc[3].isna().all()
