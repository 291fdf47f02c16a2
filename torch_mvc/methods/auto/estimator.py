"""The estimator: prepare the views, make the candidates, score them and join them."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.methods.auto import account
from torch_mvc.methods.auto.cluster_count import CountScorer, estimate_count
from torch_mvc.methods.auto.consensus import (
    candidate_weights,
    join_embeddings,
    margins,
    usable_embeddings,
)
from torch_mvc.methods.auto.graphs import (
    MAX_SMALL_SAMPLES,
    MAX_WIDE,
    Embedding,
    embeddings,
    is_small,
)
from torch_mvc.methods.auto.judge import Judge
from torch_mvc.methods.auto.papers import METHODS, method_embedding
from torch_mvc.methods.auto.prediction import (
    linear_votes,
    neighbour_votes,
    regression,
    scale_like_fitted,
)
from torch_mvc.methods.auto.space import MAX_NEAR, Space, build_spaces
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.ops.graph import BYTES_PER_LINK
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.output.progress import progress

CANDIDATE_STARTS, FINAL_STARTS = 5, 10  # of k-means


@estimator
class AutoMVC(MultiViewClusterer):
    """Multi-view clustering with nothing to tune: a consensus of candidates, scored without labels.

    Parameters
    ----------
    n_clusters : number of clusters; "auto" to estimate it; or several numbers to choose among.
    methods : which of "dimcles", "subspace_fusion" and "dwmvc" join the neighbour graphs as
        candidates. An empty list is several times faster.
    max_iter : most steps of the consensus's k-means.
    device : "auto", "cpu", "cuda" or "cuda:N".
    dtype : "float32" or "float64".
    random_state : seed of k-means and of the methods. None takes a fresh one.
    verbose : show a progress bar on a terminal during long fits.

    Attributes
    ----------
    labels_ : (n,) cluster of each sample; NumPy unless the views were tensors.
    confidence_ : (n,) NumPy array from 0 to 1. It ranks the samples, and is not a probability.
    account_ : what was chosen and why, to print.
    n_clusters_ : the number of clusters, as given or as chosen.
    cluster_counts_, cluster_count_scores_ : the numbers that were tried, and their scores.
        Both are empty if one number was given.
    candidates_, candidate_scores_, candidate_weights_ : the names of the candidates, their scores
        from 0 to 1, and their shares in the consensus.
    view_weights_ : NumPy array of each view's weight.
    embedding_ : (n, columns), the weighted candidates side by side.
    objective_ : the score of the consensus, as its only entry.
    n_iter_, converged_ : 1, and whether the k-means ended before `max_iter`.
    """

    _takes_missing_views = True

    n_clusters: Any = field(default="auto", kw_only=False)
    methods: Sequence[str] = ("dimcles", "subspace_fusion", "dwmvc")

    # These three describe the space whose candidates weigh most.
    _scaler: Scaler = field(init=False)
    _weights: Tensor = field(init=False)  # of the views
    _fitted: Samples = field(init=False)  # as scaled and weighted
    _members: Tensor = field(init=False)  # (n, k), 1 for each sample's cluster
    _slopes: list[Tensor] = field(init=False)  # and `_means`: see `regression`
    _means: Tensor = field(init=False)

    def _given_counts(self) -> list[int]:
        """The numbers of clusters that the user allows, or none for "auto"."""
        given = np.asarray(self.n_clusters, dtype=object).ravel().tolist()
        if given == ["auto"]:
            return []
        least = 2 if len(given) > 1 else 1  # one cluster has no score to compare
        for count in given or [self.n_clusters]:
            check_integer("n_clusters, or each in its list, if not 'auto',", count, least)
        return sorted(set(map(int, given)))

    def _check_n_clusters(self) -> int:
        return max(self._given_counts(), default=1)

    def _count_clusters(self) -> int:
        return self._members.shape[1]

    def _check_parameters(self) -> None:
        if not isinstance(self.methods, list | tuple):
            raise InputError(f"methods must be a list of names, not {self.methods!r}.")
        for name in self.methods:
            check_choice("Each of methods", name, *METHODS)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, k = len(samples), max(self._given_counts(), default=30)
        graph = BYTES_PER_LINK * (MAX_WIDE if is_small(n) else MAX_NEAR)
        neighbours = 2 * len(samples.views) * MAX_NEAR * (24 + 2 * itemsize)
        rest = n * (graph + neighbours + 50 * max(k, 10) * itemsize)
        return 5 * samples.n_bytes(itemsize) + rest, "Use fewer features"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        k = self._choose_count(samples, dtype, generator.clone_state())
        spaces = build_spaces(samples, k, dtype)
        judge = Judge(spaces)
        self.notes_ += account.cautions(spaces, k)
        made = list(self._candidates(samples, spaces, k, dtype, generator))
        for each in made:
            if each.n_pieces > k:
                self.notes_.append(f"Left out {each.name}. It has more than {k} components.")
        candidates = usable_embeddings(made, k)

        self.candidates_ = [each.name for each in candidates]
        partitions = (kmeans(each.vectors, k, CANDIDATE_STARTS, generator) for each in candidates)
        self.candidate_scores_ = [judge.score(each.labels, k) for each in partitions]
        self.candidate_weights_ = candidate_weights(self.candidate_scores_)
        self.embedding_ = join_embeddings(candidates, self.candidate_weights_)
        result = kmeans(self.embedding_, k, FINAL_STARTS, generator, self.max_iter)
        self.objective_, self.converged_ = [judge.score(result.labels, k)], result.converged

        agreement = margins(self.embedding_, result) * judge.support(result.labels, k)
        self.confidence_ = agreement.sqrt().numpy(force=True)
        self._write_account(spaces)
        self._keep_for_prediction(spaces, candidates, one_hot(result.labels, k).to(dtype))
        return result.labels

    def _choose_count(
        self, samples: Samples, dtype: torch.dtype, generator: torch.Generator
    ) -> int:
        given, self.cluster_counts_, self.cluster_count_scores_ = self._given_counts(), [], []
        if len(given) == 1:
            return given[0]
        if given:
            scorer = CountScorer(samples, given[0], given[-1], dtype, generator)
            scores = {count: scorer(count) for count in given}
        else:
            scores = estimate_count(samples, dtype, generator)
        self.cluster_counts_, self.cluster_count_scores_ = list(scores), list(scores.values())
        return max(scores, key=scores.__getitem__)

    def _candidates(
        self,
        samples: Samples,
        spaces: list[Space],
        k: int,
        dtype: torch.dtype,
        generator: torch.Generator,
    ) -> Iterator[Embedding]:
        full = is_small(len(samples))
        methods = [name for name in METHODS if name in self.methods and full]
        if not full:
            self.notes_.append(
                f"Left out the wide graphs and the papers' methods, which are slow beyond "
                f"{MAX_SMALL_SAMPLES:,} samples."
            )
        seed = int(torch.randint(2**31, (), generator=generator, device="cpu"))
        for step in progress(range(len(spaces) + len(methods)), "AutoMVC", self.verbose):
            if step < len(spaces):
                yield from embeddings(spaces[step], k, k)
                continue
            name = methods[step - len(spaces)]
            try:
                yield method_embedding(name, samples, k, dtype, seed)
            except InputError as error:
                self.notes_.append(f"Left out {METHODS[name].__name__}. {error}")

    def _write_account(self, spaces: list[Space]) -> None:
        trust = torch.stack([space.trust for space in spaces]).sum(0).double()
        self.view_weights_ = (trust / trust.sum()).numpy(force=True)
        table = self.candidates_, self.candidate_scores_, self.candidate_weights_
        parts = [
            account.describe_views(spaces, self.view_weights_.tolist(), self.view_names_),
            account.describe_candidates(*table, *self.objective_),
        ]
        if self.cluster_counts_:
            counts = account.describe_counts(self.cluster_counts_, self.cluster_count_scores_)
            parts.insert(0, counts)
        self.account_ = "\n".join(parts + self.notes_)

    def _keep_for_prediction(
        self, spaces: list[Space], candidates: list[Embedding], members: Tensor
    ) -> None:
        shares = list(zip(candidates, self.candidate_weights_, strict=True))
        space = max(spaces, key=lambda s: sum(w for each, w in shares if each.space is s))
        self._scaler, self._weights, self._fitted = space.scaler, space.weights, space.samples
        self._members = members
        self._slopes, self._means = regression(space, members)

    def _notes_to_print(self) -> list[str]:
        """Leaving out a candidate is routine, and the account names it."""
        return [note for note in self.notes_ if not note.startswith("Left out")]

    def _predict(self, samples: Samples) -> Tensor:
        """The neighbours follow curved borders, and the regression averages out their noise."""
        queries = scale_like_fitted(self._scaler, self._weights, samples)
        votes = neighbour_votes(queries, self._fitted, self._weights, self._members)
        votes += linear_votes(queries, self._slopes, self._means) + self._members.mean(0)
        # A sample that no view describes joins the fitted samples of that kind, if there are any.
        blank_votes = self._members[~self._fitted.present.any(1)].sum(0)
        return (votes + ~queries.present.any(1, keepdim=True) * blank_votes).argmax(1)
