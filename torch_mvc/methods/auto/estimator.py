"""The estimator: prepare the views, grow the trees, and keep the best partition."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.methods.auto import account
from torch_mvc.methods.auto.cluster_count import Rating, rate_counts, suggestions
from torch_mvc.methods.auto.forest import Forest, Partitions, stability, vote
from torch_mvc.methods.auto.graphs import FEW_DIMENSIONS, Graphs, build_graphs
from torch_mvc.methods.auto.hierarchy import build_hierarchy, labels_at
from torch_mvc.methods.auto.judge import judge, support
from torch_mvc.methods.auto.landmarks import choose_landmarks
from torch_mvc.methods.auto.memory import bytes_needed
from torch_mvc.methods.auto.normalised_cut import normalised_cut
from torch_mvc.methods.auto.papers import METHODS, method_labels
from torch_mvc.methods.auto.prediction import (
    best_space,
    linear_votes,
    neighbour_links,
    regression,
    scale_like_fitted,
)
from torch_mvc.methods.auto.results import Results, extend
from torch_mvc.methods.auto.space import Space, build_spaces
from torch_mvc.methods.base import MultiViewClusterer, order_of_appearance
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.graph import Graph
from torch_mvc.ops.neighbours import Links
from torch_mvc.ops.notices import note
from torch_mvc.ops.repeats import Distinct, distinct_samples
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.sparse import group_sums
from torch_mvc.output.progress import progress

N_TREES = 6
MIN_CUT_SAMPLES = 5000  # on fewer, the normalised cut was never the better candidate
DEFAULT_LANDMARKS, LANDMARKS_PER_CLUSTER = 15_000, 100


@estimator
class AutoMVC(MultiViewClusterer):
    """Multi-view clustering with nothing to tune, for clusters of any size and an unknown number.

    Parameters
    ----------
    n_clusters : number of clusters; "auto" to estimate it; or several numbers to choose among.
    methods : which of "dimcles", "subspace_fusion" and "dwmvc" join the trees as candidates.
    max_samples : the most samples on which the clusters are found, or None for all. The others
        are placed by their neighbours. "auto" takes 15,000, or 100 for each cluster if that is
        more, of a dataset with over 1.2 times as many. With search="exact" it takes all.
    search : "exact" or "approximate" nearest neighbours. "auto" is exact where that is cheap.
    max_iter : most steps of the k-means that cuts the samples into pieces. It need not converge.
    device : "auto", "cpu", "cuda" or "cuda:N".
    dtype : "float32" or "float64".
    random_state : seed of k-means, the resampling and the methods. None takes a fresh one.
    verbose : print the notes on a fit, and show a progress bar on a terminal during long ones.

    Attributes
    ----------
    labels_ : (n,) cluster of each sample; NumPy unless the views were tensors.
    confidence_ : (n,) NumPy array from 0 to 1. It ranks the samples, and is not a probability.
    account_ : what was chosen and why, to print.
    n_clusters_ : the number of clusters in `labels_`.
    suggested_counts_ : up to five numbers of clusters, best first, to pass to `labels_at`. Only
        the given one, if one was given.
    suggested_stabilities_ : for each, the adjusted Rand index between trees with and without
        resampling. For a given number, that between the candidate trees.
    cluster_counts_, cluster_count_scores_ : the numbers that were tried, and their scores.
        Both are empty if one number was given.
    candidates_, candidate_scores_, candidate_weights_ : the names of the candidate partitions,
        their scores from 0 to 1, and 1 for the one that was kept or else 0.
    view_weights_ : NumPy array of each view's weight.
    embedding_ : (n, columns), the principal components, smoothed over the neighbour graph.
    affinity_ : (n, n) neighbour graph of all views together; dense up to n = 2048, else sparse COO.
    objective_ : the score of the partition, as its only entry.
    n_iter_, converged_ : 1 and True.
    """

    _takes_missing_views = True
    _old_defaults: ClassVar[dict[str, Any]] = {"max_samples": None, "search": "exact"}

    n_clusters: Any = field(default="auto", kw_only=False)
    methods: Sequence[str] = ()
    max_samples: int | str | None = "auto"
    search: str = "auto"
    max_iter: int = 10

    account_: str = field(init=False)
    # These three describe the space that fits the clusters best. Repeated rows are held once.
    _scaler: Scaler = field(init=False)
    _weights: Tensor = field(init=False)  # of the views
    _fitted: Samples = field(init=False)  # as scaled and weighted
    _members: Tensor = field(init=False)  # (n, k), 1 for each sample's cluster
    _slopes: list[Tensor] = field(init=False)  # and `_means`: see `regression`
    _means: Tensor = field(init=False)
    _leaves: Tensor | None = field(init=False)  # and `_pairs`: see `build_hierarchy`
    _pairs: Tensor | None = field(init=False)

    def labels_at(self, n_clusters: int) -> np.ndarray | Tensor:
        """The labels for another number of clusters, without a refit.

        All levels are nested, and the one at `n_clusters_` is `labels_`.
        """
        check_integer("n_clusters", n_clusters)
        self._check_fitted()
        if self._leaves is None or self._pairs is None:
            raise InputError("This model is from a release that kept no tree. Fit it again.")
        labels = labels_at(self._leaves, self._pairs, self.embedding_, n_clusters)
        if (found := int(labels.max()) + 1) < n_clusters:
            raise InputError(f"The samples can be told apart into {found} clusters at most.")
        labels = order_of_appearance(labels, n_clusters)[labels]
        return labels if isinstance(self.labels_, Tensor) else labels.numpy(force=True)

    def _given_counts(self) -> list[int]:
        """The numbers of clusters that the user allows, or none for "auto"."""
        given = np.asarray(self.n_clusters, dtype=object).ravel().tolist()
        if given == ["auto"]:
            return []
        for count in given or [self.n_clusters]:
            check_integer("n_clusters, or each in its list, if not 'auto',", count)
        return sorted(set(map(int, given)))

    def _check_n_clusters(self) -> int:
        return max(self._given_counts(), default=1)

    def _count_clusters(self) -> int:
        return self._members.shape[1]

    def _check_parameters(self) -> None:
        if not isinstance(self.methods, list | tuple):
            raise InputError(f"methods must be a list of names, not {self.methods!r}.")
        if self.max_samples not in ("auto", None):
            name = "max_samples, if it is not 'auto' or None,"
            check_integer(name, self.max_samples, minimum=max(self._check_n_clusters(), 2))
        for name in self.methods:
            check_choice("Each of methods", name, *METHODS)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        k, n_fitted = max(self._given_counts(), default=30), self._count_landmarks(len(samples))
        return bytes_needed(samples, n_fitted, k, itemsize), "Lower max_samples"

    def _count_landmarks(self, n_samples: int) -> int:
        if self.max_samples is None:
            return n_samples
        if self.max_samples != "auto":
            return min(int(self.max_samples), n_samples)
        count = max(DEFAULT_LANDMARKS, LANDMARKS_PER_CLUSTER * self._check_n_clusters())
        saves_little = n_samples <= 1.2 * count
        return n_samples if saves_little or self.search == "exact" else count

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        count = self._count_landmarks(len(samples))
        if count == len(samples):
            distinct = distinct_samples(samples)
            results = self._cluster(distinct, dtype, generator).take(distinct.of_row)
            rows, present = distinct.rows, self._fitted.present[distinct.of_row]
        else:
            self.notes_.append(
                f"The clusters were found on {count:,} of the samples, and the others placed by "
                "their neighbours among those. max_samples=None uses all."
            )
            landmarks = choose_landmarks(samples, count, dtype, generator)
            distinct = distinct_samples(samples.take(landmarks.rows))
            weights = group_sums(distinct.of_row, landmarks.weights, len(distinct.rows))
            results = self._cluster(distinct._replace(copies=weights), dtype, generator)
            queries = scale_like_fitted(self._scaler, self._weights, samples)
            results = extend(results, *self._votes(queries), landmarks.rows, distinct.of_row)
            rows, present = landmarks.rows[distinct.rows], queries.present
        if blank := int((~present.any(1)).sum()):
            note(f"{blank} samples have only zeros or constants, and a confidence of 0.")
        self.account_ = "\n".join([self.account_, *self.notes_])
        self._leaves, self.embedding_ = results.leaves, results.points
        self.confidence_ = results.confidence.numpy(force=True)
        self.affinity_ = Graph(Links(rows[results.columns], results.weights).matrix()).matrix()
        return results.labels

    def _cluster(
        self, distinct: Distinct, dtype: torch.dtype, generator: torch.Generator
    ) -> Results:
        stages = progress(range(4), "AutoMVC", self.verbose)
        next(stages)
        ratings = self._choose_count(distinct, dtype, generator.clone_state())
        k = self.suggested_counts_[0]
        next(stages)
        spaces = build_spaces(distinct.samples, k, dtype)
        self.notes_ += account.cautions(spaces)
        next(stages)
        graphs = build_graphs(spaces, distinct.copies, k)
        next(stages)
        forest = Forest(graphs, k, N_TREES, self.max_iter, generator)
        trees = forest.at(k, keep_all=True)
        stabilities = [ratings[count].stability for count in self.suggested_counts_ if ratings]
        self.suggested_stabilities_ = stabilities or [stability(trees.labels, k)]
        labels, tree = self._choose_partition(forest, trees, distinct.samples, k, generator)

        next(stages, None)
        leaves, self._pairs = build_hierarchy(labels, forest, tree, trees.are_separate)
        self.converged_ = True
        self._write_account(spaces, ratings, trees.are_separate)
        self._keep_for_prediction(best_space(spaces, labels), one_hot(labels, k).to(dtype))
        confidence = support(graphs.near, labels, k)
        return Results(labels, leaves, graphs.points, confidence, *graphs.joint_links)

    def _choose_count(
        self, distinct: Distinct, dtype: torch.dtype, generator: torch.Generator
    ) -> dict[int, Rating]:
        """Set `suggested_counts_`, and return the ratings that they came from."""
        given, n_distinct = self._given_counts(), len(distinct.samples)
        if given and given[0] > n_distinct:
            self.notes_.append(f"Only {n_distinct} samples differ, so there are as many clusters.")
        allowed = sorted({min(count, n_distinct) for count in given})
        ratings = {}
        if len(allowed) != 1:
            ratings = rate_counts(distinct, allowed, self.max_iter, dtype, generator)
        self.suggested_counts_ = suggestions(ratings, allowed, distinct.copies)
        if len(allowed) != 1 and self.suggested_counts_[0] == 1:
            self.notes_.append("No split is clearer than in random data, so there is one cluster.")
        self.cluster_counts_ = list(ratings)
        self.cluster_count_scores_ = [rating.score for rating in ratings.values()]
        return ratings

    def _choose_partition(
        self,
        forest: Forest,
        trees: Partitions,
        samples: Samples,
        k: int,
        generator: torch.Generator,
    ) -> tuple[Tensor, int]:
        """The labels of the best candidate, and the tree whose pieces go with them."""
        graphs = forest.graphs
        others = self._other_candidates(graphs, samples, k, generator)
        voted = [vote(graphs.near, labels[None], k, keep_all=True) for labels in others.values()]
        verdicts = [trees.verdict, *(judge(graphs.sharp, each, k, graphs.copies) for each in voted)]
        partitions = torch.cat([trees.labels, *voted])
        self.candidates_ = [*(f"tree {number + 1}" for number in range(N_TREES)), *others]
        scores = torch.cat(list(map(trees.merits, verdicts))).tolist()
        best = int(np.argmax(scores))
        self.candidate_scores_, self.objective_ = scores, [scores[best]]
        self.candidate_weights_ = [float(number == best) for number in range(len(scores))]
        return partitions[best], min(best, N_TREES - 1)

    def _other_candidates(
        self, graphs: Graphs, samples: Samples, k: int, generator: torch.Generator
    ) -> dict[str, Tensor]:
        found, seed = {}, int(torch.randint(2**31, (), generator=generator, device="cpu"))
        if k > 1 and graphs.dimensions < FEW_DIMENSIONS and len(samples) >= MIN_CUT_SAMPLES:
            found["normalised cut"] = normalised_cut(graphs, k, generator)
        for name in dict.fromkeys(self.methods):
            try:
                labels = method_labels(name, samples, k, graphs.points.dtype, seed)
                if len(labels.unique()) < k:
                    raise InputError(f"It found fewer than {k} clusters.")
                found[METHODS[name].__name__] = labels
            except InputError as error:
                self.notes_.append(f"Left out {METHODS[name].__name__}. {error}")
        return {name: labels for name, labels in found.items() if labels is not None}

    def _write_account(
        self, spaces: list[Space], ratings: dict[int, Rating], are_separate: bool
    ) -> None:
        trust = torch.stack([space.trust for space in spaces]).sum(0).double()
        self.view_weights_ = (trust / trust.sum()).numpy(force=True)
        parts = [account.describe_views(spaces, self.view_weights_.tolist(), self.view_names_)]
        if ratings:
            parts.insert(0, account.describe_counts(self.suggested_counts_, ratings))
        if self.suggested_counts_[0] > 1:
            table = self.candidates_, self.candidate_scores_
            parts.append(account.describe_candidates(*table, are_separate))
        self.account_ = "\n".join(parts)

    def _keep_for_prediction(self, space: Space, members: Tensor) -> None:
        self._scaler, self._weights, self._fitted = space.scaler, space.weights, space.samples
        self._members = members
        self._slopes, self._means = regression(space, members)

    def _predict(self, samples: Samples) -> Tensor:
        queries = scale_like_fitted(self._scaler, self._weights, samples)
        return self._votes(queries)[1].argmax(1)

    def _votes(self, queries: Samples) -> tuple[Links, Tensor]:
        """Each query's links to the fitted samples, and its (queries, k) votes for the clusters.

        The neighbours follow curved borders, and the regression averages out their noise.
        """
        links = neighbour_links(queries, self._fitted, self._weights, self._count_clusters())
        votes = links.sums(self._members)
        votes += linear_votes(queries, self._slopes, self._means) + self._members.mean(0)
        # A sample that no view describes joins the fitted samples of that kind, if there are any.
        blank_votes = self._members[~self._fitted.present.any(1)].sum(0)
        return links, votes + ~queries.present.any(1, keepdim=True) * blank_votes
