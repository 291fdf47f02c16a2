"""DWMVC: dual-weighted multi-view clustering by the information bottleneck.

Hu, Lou, Wang, Yan and Ye, "Dual-weighted multi-view clustering", Chinese Journal of Computers
43(9), 2020. Each view gives a content distribution p(X, Yᵛ) and a context distribution p(X, X̂ᵛ),
and eq. (11) asks for the hard partition T that maximises

    Σ_v a_v I(T; Yᵛ) + λ Σ_v b_v I(T; X̂ᵛ) − γ⁻¹(1 + λ) I(T; X).

A sample that lacks a view has no mass in its two distributions.
docs/dwmvc.md lists the choices that the paper leaves open.
"""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_mvc.errors import InputError, check_choice, check_integer, check_number
from torch_mvc.inputs import RandomState, as_dtype
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.ops.bottleneck import Bottleneck
from torch_mvc.ops.draw_and_merge import cheapest_clusters, draw_and_merge
from torch_mvc.ops.information import Joint
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import unit_about, unit_samples
from torch_mvc.ops.similarity import dense_similarity, neighbour_similarity
from torch_mvc.ops.sparse import count_entries, in_layout_of

# Shards bound the memory of the set-up. They also set the order in which samples are visited, and
# with it the answer, so they are the same on every device.
SHARD_ENTRIES, MAX_SHARDS = 2**22, 32
TABLE_BYTES = 32  # for each column and cluster of each restart
ROUNDING = 1e-12  # in nats. A view with less mutual information is constant


def information_weights(joints: list[Joint]) -> np.ndarray:
    """a_v or b_v, eqs. (9) and (10): each view's share of the mutual information."""
    information = np.array([joint.information for joint in joints])
    information[information < ROUNDING] = 0
    return information / (information.sum() or 1)


def default_block_size(problem: Bottleneck) -> int:
    """4 to 16 blocks: more of them save sweeps, but each has a fixed cost to earn back."""
    n_blocks = min(max(problem.n_entries // 2**17, 4), 16)
    return math.ceil(problem.n_samples / n_blocks)


class DWMVC(MultiViewClusterer):
    """Dual-weighted multi-view clustering, for counts, histograms and other features.

    Parameters
    ----------
    n_clusters : number of clusters, k.
    similarity_weight : λ, weight of the context term. At 0 no similarity is built.
    gamma : γ. A finite value rewards a low entropy of the cluster sizes.
    prior : p(x) in each distribution: "mass", in proportion to the sample's total, or "uniform".
    n_neighbors : nearest samples that the similarity keeps. None is the paper's dense matrix.
    sigma : σ of the similarity between unit-length samples. None takes it from the data.
    view_weights : "information" for eqs. (9) and (10), "equal", or one number per view.
    view : None uses each view, an index only that one, and "concatenated" all as a single view.
    block_size : samples drawn at a time. 1 is the paper's loop; None takes n/4 to n/16.
    n_init : restarts, which run together. The one with the best objective is kept.
    init : (n,) labels for the first restart to start from. The others start at random.
    max_iter : most sweeps over the samples.
    device : "auto", "cpu", "cuda" or "cuda:N".
    dtype : "float32", or "float64", which has no fused kernel and is several times slower.
    random_state : seed of the random starts. None takes a fresh one.
    verbose : show a progress bar on a terminal during long fits.

    Attributes
    ----------
    labels_ : (n,) cluster of each sample; NumPy unless the views were tensors.
    content_weights_, context_weights_ : NumPy arrays of a_v and b_v, one per view that is used.
        The b_v are 0 when λ is.
    objective_ : eq. (11), in nats, after each sweep of the restart that was kept.
    n_iter_, converged_ : that restart's sweeps, and whether no single move can improve it.
    restart_objectives_, restarts_converged_ : each restart's final objective, and whether it ended.
    """

    _takes_missing_views = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        similarity_weight: float = 0.5,
        gamma: float = math.inf,
        prior: str = "mass",
        n_neighbors: int | None = 30,
        sigma: float | None = None,
        view_weights: str | Sequence[float] = "information",
        view: int | str | None = None,
        block_size: int | None = None,
        n_init: int = 10,
        init: Any = None,
        max_iter: int = 300,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "float32",
        random_state: RandomState = None,
        verbose: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.similarity_weight = similarity_weight
        self.gamma = gamma
        self.prior = prior
        self.n_neighbors = n_neighbors
        self.sigma = sigma
        self.view_weights = view_weights
        self.view = view
        self.block_size = block_size
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        check_number("similarity_weight", self.similarity_weight)
        check_choice("prior", self.prior, "mass", "uniform")
        check_integer("n_init", self.n_init)
        if self.gamma != math.inf:
            check_number("gamma", self.gamma, positive=True)
        if self.sigma is not None:
            check_number("sigma", self.sigma, positive=True)
        for name in ("n_neighbors", "block_size"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name))

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        samples = samples.select(self.view)
        n, counts = len(samples), [count_entries(view) for view in samples.views]
        n_contexts = len(samples.views) if self.similarity_weight else 0
        links = n_contexts * n * min(self.n_neighbors or n, n)
        columns = n_contexts * n + sum(map(min, counts, (view.shape[1] for view in samples.views)))
        needs = {
            "Use fewer features": sum(counts) * (16 + 3 * itemsize) + samples.n_bytes(itemsize),
            "Set n_neighbors to 30 or fewer": links * (28 + 3 * itemsize),
            "Lower n_init": columns * self.n_init * self.n_clusters * TABLE_BYTES,
        }
        return sum(needs.values()), max(needs, key=needs.__getitem__)

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        if self.similarity_weight and self.n_neighbors is not None:
            self.notes_.append(
                f"The similarity keeps each sample's {self.n_neighbors} nearest. "
                "n_neighbors=None is the paper's dense matrix."
            )
        starts = self._starts(len(samples), generator).to(samples.present.device)
        problem = self._problem(samples.select(self.view), dtype)
        block_size = min(self.block_size or default_block_size(problem), problem.n_samples)
        restarts = draw_and_merge(problem, starts, self.n_clusters, block_size, self._iterations())
        # Restarts that end in the same partition differ by rounding, which must not choose.
        highest = max(restart.objective for restart in restarts)
        best = next(restart for restart in restarts if restart.objective >= highest - ROUNDING)
        self.objective_, self.converged_ = best.history, best.converged
        self.restart_objectives_ = [restart.objective for restart in restarts]
        self.restarts_converged_ = [restart.converged for restart in restarts]
        self._columns = problem.used
        self._sums = problem.cluster_sums(best.labels[:, None], self.n_clusters)[:, 0]
        return best.labels

    def _predict(self, samples: Samples) -> Tensor:
        """Eq. (17) against the fitted clusters. The context is the similarity to their samples."""
        samples, dtype = samples.select(self.view), as_dtype(self.dtype)
        counts, fitted = list(samples.views), zip(self._points, self._offsets, strict=True)
        for (points, offset), view in zip(fitted, samples.each_view(), strict=False):
            queries = in_layout_of(unit_about(offset, *view, dtype), points)
            counts.append(self._similarity(points, queries))
        joints = self._joints(counts, dtype, self._scales)
        return cheapest_clusters(self._bottleneck(joints), self._columns, self._sums)

    def _problem(self, samples: Samples, dtype: torch.dtype) -> Bottleneck:
        """Eq. (11) for these views. Sets both kinds of weight."""
        lam = self.similarity_weight
        scaled = [unit_samples(*view, dtype) for view in samples.each_view() if lam]
        self._points, self._offsets = [view for view, _ in scaled], [offset for _, offset in scaled]
        # The contents p(X, Yᵛ), eq. (6), and then the contexts p(X, X̂ᵛ), eq. (7).
        joints = self._joints([*samples.views, *map(self._similarity, self._points)], dtype)
        m = len(samples.views)
        self.content_weights_ = self._weights(joints[:m])
        self.context_weights_ = self._weights(joints[m:]) if lam else np.zeros(m)
        self._scales = [joint.scale for joint in joints]
        if not any(
            w and j.marginal.any() for j, w in zip(joints, self._term_weights(), strict=True)
        ):
            raise InputError(
                "There is nothing to cluster: each view is all zeros, or has proportional rows."
            )
        self._n_samples = len(samples)
        return self._bottleneck(joints)

    def _joints(
        self, counts: list[Tensor], dtype: torch.dtype, scales: Sequence[list[float]] = ()
    ) -> list[Joint]:
        n_shards = math.ceil(sum(map(count_entries, counts)) / SHARD_ENTRIES)
        n_shards = min(max(n_shards, 1), MAX_SHARDS, len(counts[0]))
        pairs = zip_longest(counts, scales)
        return [
            Joint(each, self.prior == "uniform", n_shards, dtype, scale) for each, scale in pairs
        ]

    def _similarity(self, points: Tensor, queries: Tensor | None = None) -> Tensor:
        if self.n_neighbors is None:
            return dense_similarity(points, self.sigma, queries)
        return neighbour_similarity(points, self.sigma, self.n_neighbors, queries)

    def _term_weights(self) -> list[float]:
        """The a_v, and then the λb_v."""
        contexts = self.similarity_weight * self.context_weights_[: len(self._points)]
        return [*self.content_weights_.tolist(), *contexts.tolist()]

    def _bottleneck(self, joints: list[Joint]) -> Bottleneck:
        weights = self._term_weights()
        # The one p(x) that I(T; X) needs: uniform, or the weighted mean of the distributions' own.
        marginals = torch.stack([joint.marginal for joint in joints])
        prior = marginals.new_tensor(weights) @ marginals / sum(weights)
        if self.prior == "uniform":
            prior.fill_(1 / self._n_samples)
        return Bottleneck(joints, weights, (1 + self.similarity_weight) / self.gamma, prior)

    def _weights(self, joints: list[Joint]) -> np.ndarray:
        given = self.view_weights
        if isinstance(given, str):
            check_choice("view_weights", given, "information", "equal")
            if given == "information":
                return information_weights(joints)
            given = [1] * len(joints)
        if np.shape(given) != (len(joints),):
            raise InputError(
                f"view_weights needs {len(joints)} numbers, one per view, not {given}."
            )
        for weight in given:
            check_number("Each of view_weights", weight)
        check_number("The sum of view_weights", sum(given), positive=True)
        return np.divide(given, sum(given))

    def _starts(self, n_samples: int, generator: torch.Generator) -> Tensor:
        """(n, n_init) random partitions into clusters of equal size, the first from `init`."""
        k = self.n_clusters
        draws = [
            torch.randperm(n_samples, generator=generator, device="cpu") % k
            for _ in range(self.n_init)
        ]
        if self.init is not None:
            init = np.asarray(self.init.cpu() if isinstance(self.init, Tensor) else self.init)
            if init.shape != (n_samples,) or not np.array_equal(np.unique(init), np.arange(k)):
                raise InputError(f"init must give {n_samples} labels that use all of 0 to {k - 1}.")
            draws[0] = torch.from_numpy(init.astype(np.int64))
        return torch.stack(draws, 1)
