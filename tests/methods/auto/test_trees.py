"""The parts of AutoMVC's trees against their definitions, and the hierarchy that users get."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score, mutual_info_score

import torch_mvc
from tests.helpers import seeds
from torch_mvc import AutoMVC, InputError
from torch_mvc.methods.auto.forest import stability
from torch_mvc.methods.auto.judge import judge
from torch_mvc.methods.auto.merging import cut, merge
from torch_mvc.ops.sparse import for_products


@given(seeds, st.integers(2, 12))
def test_equal_degrees_give_scipys_average_linkage(device, seed, m):
    links = squareform(np.random.default_rng(seed).random(m * (m - 1) // 2))
    expected = cut_tree(linkage(1 - squareform(links), "average"))
    table = links + np.diag(m - links.sum(1))
    pairs = merge(torch.tensor(table, device=device)[None], size_power=0)
    for k in range(1, m + 1):
        assert adjusted_rand_score(cut(pairs, k)[0].tolist(), expected[:, m - k]) == 1


@given(seeds, st.sampled_from([0, 0.5, 1]))
def test_each_merge_is_the_strongest_within_a_group(seed, power):
    rng = np.random.default_rng(seed)
    table, groups = rng.random((9, 9)), np.arange(9) % 3
    pairs = merge(torch.tensor(table)[None], power, torch.tensor(groups))
    assert adjusted_rand_score(cut(pairs, 3)[0].numpy(), groups) == 1
    for k in range(9, 3, -1):
        labels = cut(pairs, k)[0].numpy()
        members = np.eye(k)[labels]
        links, together = members.T @ (table + table.T) @ members, groups[:, None] == groups
        degrees = links.sum(1)
        strengths = links * np.add.outer(degrees, degrees) ** power / np.outer(degrees, degrees)
        strengths *= (members.T @ together @ members > 0) & ~np.eye(k, dtype=bool)
        a, b = labels[pairs[0, 9 - k]]
        assert strengths[a, b] == pytest.approx(strengths.max(), rel=1e-5)


@given(seeds, st.integers(2, 5))
def test_the_verdict_and_the_stability_are_those_of_their_definitions(device, seed, k):
    rng = np.random.default_rng(seed)
    links, copies = rng.random((40, 40)) ** 9, rng.integers(1, 4, 40).astype(float)
    labels = np.stack([rng.permutation(np.arange(40) ** 2 // 7 % k) for _ in range(2)])
    graph = for_products(torch.tensor(links, device=device).to_sparse())
    tensors = torch.tensor(labels, device=device), k, torch.tensor(copies, device=device)
    for each, score in zip(labels, judge(graph, *tensors).score.tolist(), strict=True):
        table = np.eye(k)[each].T @ (copies[:, None] * links) @ np.eye(k)[each]
        table = (table + table.T) / (2 * table.sum())
        information = mutual_info_score(None, None, contingency=np.round(1e9 * table))
        shares = table.sum(1)
        expected = information / entropy(shares) * np.sqrt(1 - shares @ shares)
        assert score == pytest.approx(expected, abs=1e-6)
    assert stability(tensors[0], k) == pytest.approx(adjusted_rand_score(*labels))


@pytest.mark.parametrize("n_clusters", [1, 4, "auto"])
def test_the_levels_are_nested_and_pass_through_the_labels(planted, device, n_clusters, tmp_path):
    model = AutoMVC(n_clusters, device=device, random_state=0).fit(planted.views)
    np.testing.assert_array_equal(model.labels_at(model.n_clusters_), model.labels_)
    model.save(tmp_path / "model")
    loaded, coarser = torch_mvc.load(tmp_path / "model"), np.zeros(120, int)
    for k in [*range(1, 30), 60, 100]:
        labels = model.labels_at(k)
        assert np.unique(labels).tolist() == list(range(k))
        assert len({*zip(labels, coarser, strict=True)}) == k
        np.testing.assert_array_equal(loaded.labels_at(k), labels)
        coarser = labels
    with pytest.raises(InputError, match="clusters at most"):
        model.labels_at(121)


def test_families_and_their_members_are_both_levels():
    rng, labels = np.random.default_rng(0), np.arange(450) % 9
    views = []
    for width in (20, 30):
        centres = 2 * rng.normal(size=(3, width))[np.arange(9) % 3] + rng.normal(size=(9, width))
        views.append(torch.tensor(rng.normal(centres[labels])))
    model = AutoMVC(random_state=0).fit(views)
    assert model.suggested_counts_[0] == 9
    assert len(model.suggested_counts_) == len(model.suggested_stabilities_) > 1
    assert model.suggested_stabilities_[0] > 0.95
    assert adjusted_rand_score(labels % 3, model.labels_at(3).numpy()) == 1
    assert adjusted_rand_score(labels, model.labels_at(9).numpy()) > 0.97
