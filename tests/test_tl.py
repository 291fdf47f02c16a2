"""The round trip through AnnData and MuData."""

import re

import anndata
import matplotlib.pyplot as plt
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score

from tests.helpers import ROOT
from torch_mvc import DiMCLES, InputError, baselines, explain, tl

IDS = pd.Index([f"c{i}" for i in range(150)])
TRUTH = pd.Series(np.arange(150) % 3, IDS)


def table(seed, prefix):
    values = 6 * np.eye(3, 8)[TRUTH] + np.random.default_rng(seed).normal(size=(150, 8))
    return pd.DataFrame(values, IDS).add_prefix(prefix)


@pytest.fixture
def cells():
    """Each modality lacks some cells, and has its own order."""
    rna, adt = anndata.AnnData(table(0, "g")[:130]), anndata.AnnData(table(1, "p")[20:][::-1])
    rna.X, rna.obs["batch"] = scipy.sparse.csr_matrix(rna.X), (TRUTH[:130] == 0).astype(str)
    return mudata.MuData({"rna": rna, "adt": adt})


def assert_results(data, key="mvc"):
    truth = TRUTH[data.obs_names].to_numpy()
    assert adjusted_rand_score(truth, data.obs[key]) > 0.95
    assert data.obs[key].cat.categories.tolist() == ["0", "1", "2"]
    assert 0.8 < data.obs[f"{key}_confidence"].median() <= 1
    graph, points = data.obsp[f"{key}_connectivities"].tocoo(), data.obsm[f"X_{key}"]
    assert abs(graph - graph.T).max() < 1e-6
    assert not graph.diagonal().any()
    np.testing.assert_allclose(graph.max(1).toarray(), 1, rtol=1e-6)
    assert np.average(truth[graph.row] == truth[graph.col], weights=graph.data) > 0.9
    lengths = data.obsp[f"{key}_distances"].toarray()[graph.row, graph.col]
    expected = np.linalg.norm(points[graph.row] - points[graph.col], axis=1)
    np.testing.assert_allclose(lengths, expected, rtol=1e-5)


def test_mudata_with_different_cells(cells, device, tmp_path):
    assert tl.cluster(cells, 3, device=device) is None
    cells.write(tmp_path / "cells.h5mu")
    again = mudata.read_h5mu(tmp_path / "cells.h5mu")
    assert_results(again)
    assert again.uns["neighbors"]["connectivities_key"] == "mvc_connectivities"

    best = explain.markers(again, again.obs["mvc"], top=1, device=device).set_index("cluster")
    assert best.feature[again.obs["mvc"]["c1"]].tolist() == ["g1", "p1"]
    found = explain.associations(again.obs["mvc"], again, views=again)
    assert found.column[found.confounded].tolist() == ["rna:batch"]


# The second learns no graph, and the third links all pairs.
@pytest.mark.parametrize("method", [DiMCLES, baselines.KMeans, baselines.CoRegSpectral])
def test_entries_of_obsm_with_other_methods(method, device):
    data = anndata.AnnData(obs=TRUTH.to_frame("truth"))
    data.obsm["a"], data.obsm["b"] = table(0, "g"), table(1, "p").to_numpy()
    data.uns["neighbors"] = {"connectivities_key": "connectivities"}
    options = {"method": method, "key_added": "mine", "device": device}
    result = tl.cluster(data, 3, views=["a", "b"], copy=True, **options)
    assert_results(result, "mine")
    assert ("AutoMVC's" in result.uns["mine"]["account"]) == (method is baselines.KMeans)
    assert result.uns["neighbors"] == {"connectivities_key": "connectivities"}
    assert data.obs.columns.tolist() == ["truth"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": ["rna:X_pca"]}, "no view 'rna:X_pca', only"),
        ({"views": "rna"}, "20 cells, such as"),
        ({"method": "dimcles"}, "estimator's class"),
        ({"resolution": 1}, "no parameter 'resolution'"),
        ({"key_added": "rna"}, "no modality has"),
        ({"n_clusters": 200}, "more than the 150 samples"),
    ],
)
def test_bad_input_leaves_the_object_as_it_was(cells, options, message):
    before = repr(cells)
    with pytest.raises(InputError, match=message):
        tl.cluster(cells, **options)
    assert repr(cells) == before


@pytest.mark.filterwarnings("ignore::UserWarning")  # those of UMAP, and of showing without a screen
def test_the_docs_example_draws_a_umap(cells, tmp_path, monkeypatch):
    pytest.importorskip("scanpy")
    monkeypatch.chdir(tmp_path)
    cells.write("cells.h5mu")
    page, names = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"# Needs scanpy.*?(?=```)", page, re.DOTALL)[0], names)
    points, truth = names["cells"].obsm["X_umap"], TRUTH[cells.obs_names].to_numpy()
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(1)[:, 1]
    assert np.mean(truth[nearest] == truth) > 0.95
    plt.close("all")
