"""The one search for nearest neighbours, and its choice between the exact and approximate forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from torch import Tensor

from torch_mvc.ops.neighbours.approximate import AUDITED_QUERIES, approximate_search, plan_search
from torch_mvc.ops.neighbours.closeness import Closeness
from torch_mvc.ops.neighbours.exact import Nearest, exact_search
from torch_mvc.ops.samples import Samples

SEARCHES = ("auto", "exact", "approximate")
# "auto" is exact for few samples or few queries, and up to this many multiplications. None of the
# limits depends on the device, so that all devices give one answer.
FEW_SAMPLES, FEW_QUERIES, LITTLE_WORK = 4096, 2048, 8e9
SELECTION_WORK = 64  # what it costs to pass over one score, in multiplications
# Beyond this share of the cells, comparing all pairs is about as fast.
MAX_PROBED_SHARE, MAX_SPARSE_SHARE = 1 / 3, 1 / 5


@dataclass
class Search:
    """The kind of search that a fit uses, and the recall of each approximate one so far."""

    kind: str
    recalls: list[float] = field(default_factory=list)

    def is_exact(self, n_samples: int, n_queries: int, width: float) -> bool:
        if self.kind != "auto":
            return self.kind == "exact" or min(n_samples, n_queries) <= AUDITED_QUERIES
        work = n_samples * n_queries * (width + SELECTION_WORK)
        return n_samples <= FEW_SAMPLES or n_queries <= FEW_QUERIES or work <= LITTLE_WORK


_in_force: ContextVar[Search | None] = ContextVar("search", default=None)


def search_in_force() -> Search:
    return _in_force.get() or Search("auto")


@contextmanager
def searching(kind: str) -> Iterator[Search]:
    """Use one of `SEARCHES`, in this thread, until the block ends."""
    token = _in_force.set(search := Search(kind))
    try:
        yield search
    finally:
        _in_force.reset(token)


@dataclass(frozen=True)
class NeighbourIndex:
    """The distance between two samples is the mean of their squared distances in the views.

    Without `view_weights`, the mean is over the views that both have. With them, it is a weighted
    mean over the query's views, and each view must have been scaled to a variance of its weight.
    A view that the other sample lacks then counts as 2, the mean distance between two samples.
    Otherwise a sample that has only a coarse view would be everyone's nearest.
    """

    samples: Samples
    view_weights: Tensor | None = None  # (views,), summing to 1

    def query(self, count: int, queries: Samples | None = None) -> Nearest:
        """The `count` samples nearest to each query, or without queries, to each other sample."""
        closeness = Closeness(self.samples, queries, self.view_weights)
        nearest = self._search(closeness, count)
        if closeness.is_complete and self.view_weights is None:
            nearest.distances.div_(len(self.samples.views))
        return nearest

    def _search(self, closeness: Closeness, count: int) -> Nearest:
        search, n = search_in_force(), len(self.samples)
        # A stored entry of a sparse view costs as much as several of a dense one.
        width = self.samples.n_bytes(4) / (4 * n)
        if search.is_exact(n, len(closeness.queries), width) or count > MAX_PROBED_SHARE * n:
            return exact_search(closeness, count)
        plan = plan_search(closeness, count)
        share = MAX_SPARSE_SHARE if closeness.is_sparse else MAX_PROBED_SHARE
        if search.kind == "auto" and plan.n_probes > share * len(plan.cells):
            return exact_search(closeness, count)
        search.recalls.append(plan.recall)
        return approximate_search(closeness, count, plan)
