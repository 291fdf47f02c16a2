"""The estimator DWMVC."""

import math
from collections.abc import Sequence
from dataclasses import field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from torch_mvc.errors import InputError, check_choice, check_integer, check_number
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.inputs import select_views
from torch_mvc.methods.base.state import estimator
from torch_mvc.methods.dwmvc import selection
from torch_mvc.methods.dwmvc.bottleneck import Bottleneck
from torch_mvc.methods.dwmvc.contents import contents_and_points
from torch_mvc.methods.dwmvc.draw_and_merge import cheapest_clusters
from torch_mvc.methods.dwmvc.information import (
    SHARD_ENTRIES,
    Joint,
    information_weights,
    joint_distributions,
)
from torch_mvc.methods.dwmvc.model import Restart
from torch_mvc.methods.dwmvc.pilot import Pilot, count_rows, thinned
from torch_mvc.methods.dwmvc.race import run_restarts, winner
from torch_mvc.methods.dwmvc.similarity import dense_similarity, neighbour_similarity
from torch_mvc.ops.fit_scaler import SCALINGS, fit_scaler
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.notices import note
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.sparse import count_entries, take_rows

TABLE_BYTES = 32  # for each column and cluster of each restart


@estimator
class DWMVC(MultiViewClusterer):
    """Dual-weighted multi-view clustering, for counts, histograms and other features.

    Parameters
    ----------
    n_clusters : number of clusters, k.
    similarity_weight : λ, weight of the context term. At 0 no similarity is built.
    gamma : γ. A finite value rewards a low entropy of the cluster sizes.
    prior : p(x) in each distribution: "mass", in proportion to the sample's total, or "uniform".
    n_neighbors : nearest samples that the similarity keeps. None is the paper's dense matrix.
    sigma : σ of the similarity between scaled samples. None takes it from the data.
    scaling : "auto" keeps a sample's size in the views where it matters. "unit" takes every view
        for counts, as the paper does, and compares unit-length samples.
    view_weights : "information" for eqs. (9) and (10), "equal", or one number per view.
    view : None uses each view, an index only that one, and "concatenated" all as a single view.
    n_features_to_select : fit again on this many of each view's most informative features, or on
        this share of them if it is a float. None uses all, and fits once.
    block_size : samples drawn at a time. 1 is the paper's loop; None takes n/4 to n/16.
    search : "exact" or "approximate" nearest neighbours. "auto" is exact where that is cheap.
    n_init : restarts, which run together. The one with the best objective is kept.
    init : (n,) labels for the first restart to start from. The others start at random, but
        the last from k-means if a view keeps its samples' sizes.
    shortcuts : give up restarts that lag behind, let those of a large problem compete on a part
        of it, and sweep unsettled samples more often than the rest. False runs every restart on
        all samples to its end.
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
    feature_information_ : for each view that is used, a NumPy array of each feature's share of
        I(T; Yᵛ), in the fit on all features. It is zeros for a view of weight 0.
    selected_features_ : for each of those views, the features of the second fit, or None.
    objective_ : eq. (11), in nats, after each sweep of the restart that was kept.
    n_iter_, converged_ : that restart's sweeps, and whether no single move can improve it.
    restart_objectives_, restarts_converged_ : each restart's last objective, and whether it ran to
        its end. Where they competed on a part of the problem, both are for that part.
    """

    _takes_missing_views = True
    _old_defaults: ClassVar[dict[str, Any]] = {"scaling": "unit", "search": "exact"}

    similarity_weight: float = 0.5
    gamma: float = math.inf
    prior: str = "mass"
    n_neighbors: int | None = 30
    sigma: float | None = None
    scaling: str = "auto"
    view_weights: str | Sequence[float] = "information"
    view: int | str | None = None
    n_features_to_select: int | float | None = None
    block_size: int | None = None
    search: str = "auto"
    n_init: int = 10
    init: Any = None
    shortcuts: bool = True

    feature_information_: list[np.ndarray] = field(init=False)
    selected_features_: list[np.ndarray] | None = field(init=False)
    _scaler: Scaler = field(init=False)  # it has no recipes if λ is 0 and the scaling "unit"
    _points: list[Tensor] = field(init=False)  # of the similarity, or none if λ is 0
    _scales: list[list[float]] = field(init=False)  # of each Joint
    _n_samples: int = field(init=False)
    _columns: Tensor = field(init=False)  # those of the Bottleneck that have entries
    _sums: Tensor = field(init=False)  # (columns, k), the clusters' p(t, y)

    def _check_parameters(self) -> None:
        check_number("similarity_weight", self.similarity_weight)
        check_choice("prior", self.prior, "mass", "uniform")
        check_choice("scaling", self.scaling, *SCALINGS)
        check_integer("n_init", self.n_init)
        selection.check_amount(self.n_features_to_select)
        check_choice("shortcuts", self.shortcuts, False, True)
        if self.gamma != math.inf:
            check_number("gamma", self.gamma, positive=True)
        if self.sigma is not None:
            check_number("sigma", self.sigma, positive=True)
        for name in ("n_neighbors", "block_size"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name))

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        samples = select_views(samples, self.view)
        n, counts = len(samples), [count_entries(view) for view in samples.views]
        n_contexts = len(samples.views) if self.similarity_weight else 0
        links = n_contexts * n * min(self.n_neighbors or n, n)
        columns = n_contexts * n + sum(map(min, counts, (view.shape[1] for view in samples.views)))
        share = count_rows(n, self.n_clusters) / n if self._may_use_a_pilot else 1
        entries = sum(counts) + min(sum(counts), SHARD_ENTRIES) / 2  # one shard is being set up
        needs = {
            "Use fewer features": entries * (16 + 3 * itemsize) + samples.n_bytes(itemsize),
            "Set n_neighbors to 30 or fewer": links * (56 + 3 * itemsize),
            "Lower n_init": columns * max(share * self.n_init, 1) * self.n_clusters * TABLE_BYTES,
        }
        return sum(needs.values()), max(needs, key=needs.__getitem__)

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        if self.similarity_weight and self.n_neighbors is not None:
            self.notes_.append(
                f"The similarity keeps each sample's {self.n_neighbors} nearest. "
                "n_neighbors=None is the paper's dense matrix."
            )
        samples, self.selected_features_ = select_views(samples, self.view), None
        labels = self._cluster(samples, dtype, generator)
        if (amount := self.n_features_to_select) is None:
            return labels
        shares = self.feature_information_
        self.selected_features_ = [selection.most_informative(each, amount) for each in shares]
        samples = selection.with_features(samples, self.selected_features_)
        refitted = self._cluster(samples, dtype, generator)
        self.feature_information_ = shares
        return selection.carry_over(labels, refitted, samples, self.n_clusters)

    def _cluster(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        problem, pilot = self._problem(samples, dtype)
        rows = pilot.rows if pilot else torch.arange(len(samples), device=problem.used.device)
        restarts = self._run(pilot.problem if pilot else problem, self._starts(rows, generator))
        self.restart_objectives_ = [restart.objective for restart in restarts]
        self.restarts_converged_ = [restart.converged for restart in restarts]
        best = winner(restarts)
        if pilot:
            note(
                "The restarts ran on a part of the data, and the best went on with all of it. "
                "shortcuts=False runs each on all."
            )
            start = rows.new_full((len(samples),), self.n_clusters).index_put_((rows,), best.labels)
            (best,) = self._run(problem, start[:, None])
        self.objective_, self.converged_ = best.history, best.converged
        self._columns = problem.used
        self._sums = problem.cluster_sums(best.labels[:, None], self.n_clusters)[:, 0]
        self.feature_information_ = [
            selection.feature_shares(*problem.sums_of(v, self._sums), view.shape[1])
            for v, view in enumerate(samples.views)
        ]
        return best.labels

    def _run(self, problem: Bottleneck, starts: Tensor) -> list[Restart]:
        k, sweeps = self.n_clusters, self._iterations()
        return run_restarts(problem, starts, k, self.block_size, sweeps, self.shortcuts)

    def _predict(self, samples: Samples) -> Tensor:
        """Eq. (17) against the fitted clusters. The context is the similarity to their samples."""
        samples = select_views(samples, self.view)
        if self.selected_features_ is not None:
            samples = selection.with_features(samples, self.selected_features_)
        scaled = self._scaler(samples) if self._scaler.recipes else samples
        contents, queries = contents_and_points(samples, scaled, self._scaler.recipes)
        counts = [*contents, *self._contexts(self._points, queries)]
        uniform = self.prior == "uniform"
        joints = joint_distributions(counts, uniform, self._scaler.dtype, self._scales)
        return cheapest_clusters(
            self._bottleneck(joints, self._n_samples), self._columns, self._sums
        )

    def _problem(self, samples: Samples, dtype: torch.dtype) -> tuple[Bottleneck, Pilot | None]:
        """Eq. (11) for these views, and for a part if they are large. Sets both kinds of weight."""
        self._scaler, scaled = Scaler([], dtype), samples
        if self.similarity_weight or self.scaling != "unit":
            self._scaler, scaled = fit_scaler(samples, self.scaling, dtype)
        contents, points = contents_and_points(samples, scaled, self._scaler.recipes)
        self._points = points if self.similarity_weight else []
        # The contents p(X, Yᵛ), eq. (6), and then the contexts p(X, X̂ᵛ), eq. (7).
        contexts, uniform = self._contexts(self._points), self.prior == "uniform"
        joints = joint_distributions([*contents, *contexts], uniform, dtype)
        m = len(samples.views)
        self.content_weights_ = self._weights(joints[:m])
        self.context_weights_ = self._weights(joints[m:]) if self._points else np.zeros(m)
        self._scales = [joint.scale for joint in joints]
        terms = zip(joints, self._term_weights(), strict=True)
        if not any(weight and joint.marginal.any() for joint, weight in terms):
            raise InputError(
                "There is nothing to cluster: each view is all zeros, or has proportional rows."
            )
        self._n_samples = len(samples)
        problem = self._bottleneck(joints, len(samples))

        part = thinned(contents, contexts, self.n_clusters) if self._may_use_a_pilot else None
        if part is None:
            return problem, None
        rows, contents = part
        if len(rows) < len(samples):
            contexts = self._contexts([take_rows(view, rows) for view in self._points])
        joints = joint_distributions([*contents, *contexts], uniform, dtype)
        return problem, Pilot(self._bottleneck(joints, len(rows)), rows)

    @property
    def _may_use_a_pilot(self) -> bool:
        return self.shortcuts and self.n_init > 1 and self.init is None

    def _contexts(self, points: list[Tensor], queries: list[Tensor] | None = None) -> list[Tensor]:
        """Each view's similarities to the samples of `points`.

        In a few dimensions any cut keeps most neighbours together, even in noise. So measurements
        have no context of their own, and share that of all views together.
        """
        contexts, shared = [], None
        for v, view in enumerate(points):
            if self._scaler.recipes[v].is_measured and view.any():
                shared = self._similarity(points, queries) if shared is None else shared
                contexts.append(shared)
            else:
                contexts.append(self._similarity([view], queries and [queries[v]]))
        return contexts

    def _similarity(self, points: list[Tensor], queries: list[Tensor] | None) -> Tensor:
        if self.n_neighbors is None:
            return dense_similarity(points, self.sigma, queries)
        return neighbour_similarity(points, self.sigma, self.n_neighbors, queries)

    def _term_weights(self) -> list[float]:
        """The a_v, and then the λb_v."""
        contexts = self.similarity_weight * self.context_weights_[: len(self._points)]
        return [*self.content_weights_.tolist(), *contexts.tolist()]

    def _bottleneck(self, joints: list[Joint], n_samples: int) -> Bottleneck:
        weights = self._term_weights()
        # The one p(x) that I(T; X) needs: uniform, or the weighted mean of the distributions' own.
        marginals = torch.stack([joint.marginal for joint in joints])
        prior = marginals.new_tensor(weights) @ marginals / sum(weights)
        if self.prior == "uniform":
            prior.fill_(1 / n_samples)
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

    def _starts(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        """(rows, n_init) partitions: random ones of equal sizes, and any from `init` or k-means."""
        n_samples, k = len(rows), self.n_clusters
        draws = [
            torch.randperm(n_samples, generator=generator, device="cpu") % k
            for _ in range(self.n_init)
        ]
        if self._points and self._scaler.sized_share:
            # On a map of few dimensions, single moves rarely mend a cluster that was cut in two.
            points = Grams([take_rows(view, rows) for view in self._points]).principal_components(
                2 * k + 10
            )
            labels = kmeans(points, k, self.n_init, generator).labels.cpu()
            if len(labels.unique()) == k:
                draws[-1] = labels
        if self.init is not None:
            init = np.asarray(self.init.cpu() if isinstance(self.init, Tensor) else self.init)
            if init.shape != (n_samples,) or not np.array_equal(np.unique(init), np.arange(k)):
                raise InputError(f"init must give {n_samples} labels that use all of 0 to {k - 1}.")
            draws[0] = torch.from_numpy(init.astype(np.int64))
        return torch.stack(draws, 1).to(rows.device)
