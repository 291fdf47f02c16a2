"""Views as a dict, and as pandas tables with an index and categories."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import torch_mvc
from tests.helpers import seeds
from torch_mvc import AutoMVC, InputError, plots
from torch_mvc.baselines import KMeans
from torch_mvc.methods.base.frames import unpack
from torch_mvc.metrics import evaluate

IDS = np.array([f"s{i}" for i in range(120)])


@pytest.fixture
def tables(planted):
    return {name: pd.DataFrame(v, IDS) for name, v in zip("abc", planted.views, strict=True)}


@given(seeds)
def test_alignment_is_pandas_outer_join(seed):
    rng = np.random.default_rng(seed)
    frames = [
        pd.DataFrame(rng.normal(size=(30, 2)), IDS[:30]).sample(20, random_state=rng)
        for _ in range(3)
    ]
    matrices, _, ids = unpack(frames)
    joined = pd.concat(frames, axis=1, sort=False)
    assert ids == joined.index.tolist()
    np.testing.assert_array_equal(np.hstack(matrices), joined)


def test_fit_and_predict_go_by_names_and_ids(model, planted, tables, tmp_path):
    a, b, c = tables.values()
    model.fit({"a": a[10:], "b": b.sort_index(), "c": c[::-1]})
    assert model.sample_ids_.tolist() == [*IDS[10:], *IDS[:10]]
    assert evaluate(np.roll(planted.labels, -10), model.labels_)["acc"] > 0.95
    assert "by view: a 10, b 0, c 0" in model.notes_[0]
    model.save(tmp_path / "model.npz")
    found = torch_mvc.load(tmp_path / "model.npz").predict({"c": c[::-1], "a": a})
    np.testing.assert_array_equal(found, model.predict([a.to_numpy(), None, c.to_numpy()]))
    with pytest.raises(InputError, match="no view 'd', only a, b, c"):
        model.predict({"d": a})


def test_names_appear_in_the_account_and_plots(tables):
    model = AutoMVC(4, methods=[]).fit({"genes": tables["a"], "proteins": tables["b"]})
    assert "  proteins " in model.account_
    labels = plots.view_weights(model).axes[0].get_yticklabels()
    assert [each.get_text() for each in labels] == ["genes", "proteins"]


def test_row_numbers_are_no_ids(planted):
    first, second = map(pd.DataFrame, planted.views[:2])
    assert unpack([first, second])[2] is None
    np.testing.assert_array_equal(unpack([first[60:], second[:60]])[0][1], second[:60])
    assert np.isnan(unpack([first, second.drop(7)])[0][1][7]).all()
    with pytest.raises(InputError, match=r"sort_index.*reset_index"):
        unpack([first, second[::-1]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a, b: [a, b.rename(str.upper)], "none in common.*'s0', 's1'.*'S0', 'S1'"),
        (lambda a, b: [a, b.rename({"s1": "s0"})], "'s0' occurs 2 times"),
        (lambda a, b: [a, b[::-1], b.to_numpy()], "View 2 has none"),
        (lambda a, b: [a.assign(name=IDS)], "'name' of View 0 has 120 different texts"),
    ],
)
def test_faults_are_named(tables, change, message):
    with pytest.raises(InputError, match=message):
        KMeans(4).fit(change(tables["a"], tables["b"]))


@pytest.mark.parametrize("columns", [range(30), range(2000, 2030), [(1, j) for j in range(30)]])
def test_columns_of_any_type_are_checked(tables, columns):
    table = tables["a"].set_axis(columns, axis=1)
    model = KMeans(4).fit([table])
    with pytest.raises(InputError, match="where the fit had"):
        model.predict([table.iloc[:, ::-1]])
    np.testing.assert_array_equal(model.predict([pd.DataFrame(table.to_numpy())]), model.labels_)


def test_categories_are_features(model, planted, tmp_path):
    """The numbers tell two pairs of classes apart, and the categories each pair."""
    rng, labels = np.random.default_rng(0), planted.labels
    numbers = 8 * np.eye(2, 5)[labels // 2] + rng.normal(size=(120, 5))
    kinds = pd.DataFrame({"tree": np.array(["oak", "elm"])[labels % 2], "code": labels % 2})
    kinds = kinds.astype({"code": "category"})
    model.fit([numbers, kinds]).save(tmp_path / "model.npz")
    assert evaluate(labels, model.labels_)["acc"] > 0.95
    rows = np.flatnonzero(labels % 2 == 0)  # these have one category only, in another spelling
    new = [numbers[rows], kinds.iloc[rows].assign(tree="Oak")]
    found = torch_mvc.load(tmp_path / "model.npz").predict(new)
    assert np.mean(found == model.labels_[rows]) > 0.95


def test_a_missing_category_is_a_gap_and_a_new_one_is_none():
    _, schema, _ = unpack([pd.DataFrame({"x": [1, 2], "tree": ["oak", "elm"]})])
    (matrix,), _, _ = unpack([pd.DataFrame({"x": [3, 4, 5], "tree": [None, "ash", "oak"]})], schema)
    np.testing.assert_array_equal(matrix, [[3, np.nan, np.nan], [4, 0, 0], [5, 0, 1]])
