"""How AutoMVC scales each kind of view."""

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import CPU, seeds, to_numpy, with_gaps
from torch_mvc import AutoMVC
from torch_mvc.methods.auto import counts
from torch_mvc.methods.auto.preparation import informative, recipes
from torch_mvc.methods.auto.whitening import components
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate


@given(seeds, st.integers(30, 80))
def test_components_are_those_of_the_centred_views(device, both_solvers, seed, n):
    samples = with_gaps(np.random.default_rng(seed), n, [4, 2, 3], device)
    joined, present = np.hstack([to_numpy(v) for v in samples.views]), to_numpy(samples.present)
    centred = joined - present @ np.linalg.lstsq(present, joined, rcond=None)[0]
    scores = to_numpy(components(samples, 3))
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
        ["measurements"],
    ),
    "readings": (lambda rng: 1013 + rng.normal(size=(60, 4)), ["measurements"]),
    "rna": (
        lambda rng: rng.poisson(30, (60, 400)) * (rng.random((60, 400)) < 0.1),
        ["root, idf, unit length", "equal depth, log, variable features"],
    ),
    "proteins": (
        lambda rng: rng.poisson(rng.lognormal(4, 1.5, (60, 12))),
        ["log-ratios", "log, z-scores"],
    ),
    "incomes": (lambda rng: rng.lognormal(4, 2, (60, 8)), ["log, z-scores"]),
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


def cells(rng, labels, n_genes, depth, share):
    """Counts of very unequal depth, in which `share` of the genes mark each class."""
    marked = rng.random((labels.max() + 1, n_genes)) < share
    rates = rng.lognormal(0, 1.5, n_genes) * np.where(marked, 6, 1)
    depths = depth * rng.lognormal(0, 0.7, (len(labels), 1))
    return rng.poisson(depths * (rates / rates.sum(1, keepdims=True))[labels]), marked.any(0)


def test_the_features_that_are_kept_are_the_informative_ones(monkeypatch):
    monkeypatch.setattr(counts, "N_VARIABLE", 150)
    view, marked = cells(np.random.default_rng(0), np.arange(300) % 3, 1500, 5000, 0.02)
    kept = counts.variable_logs(torch.tensor(view).float(), 5000).kept.numpy()
    assert len(kept) == 150
    assert marked[kept].sum() > 0.6 * marked.sum()  # a tenth by chance


@pytest.mark.parametrize("modalities", [[0], [1], [0, 1]], ids=["rna", "protein", "both"])
def test_depth_does_not_decide_the_clusters_of_cells(modalities, device):
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 500, p=[0.6, 0.25, 0.1, 0.05])
    rna = scipy.sparse.csr_array(cells(rng, labels, 3000, 600, 0.04)[0])
    levels = np.exp(3 * (np.arange(12) % 4 == labels[:, None]) + rng.normal(0, 0.5, (500, 12)))
    proteins = rng.poisson(levels * rng.lognormal(3, 1, (500, 1)))
    views = [[rna, proteins][v] for v in modalities]
    model = AutoMVC(4, device=device, random_state=0).fit([view[:400] for view in views])
    found = np.r_[model.labels_, model.predict([view[400:] for view in views])]
    assert evaluate(labels, found)["ari"] > 0.95
