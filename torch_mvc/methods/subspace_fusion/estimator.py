"""The estimator SubspaceFusion."""

from dataclasses import field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.errors import InputError, check_choice, check_integer, check_number
from torch_mvc.methods.base.copies import thin_copies
from torch_mvc.methods.base.graph import GraphClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.methods.subspace_fusion import model, printed
from torch_mvc.methods.subspace_fusion.candidates import AllSamples, Candidates, Neighbours
from torch_mvc.methods.subspace_fusion.search import nearest_candidates
from torch_mvc.methods.subspace_fusion.view_graph import ViewGraph
from torch_mvc.ops.fit_scaler import SCALINGS, fit_scaler
from torch_mvc.ops.graph import BYTES_PER_LINK
from torch_mvc.ops.neighbours import Links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.scaling import inverse_document_frequency, scale_columns
from torch_mvc.ops.sparse import in_layout_of

# Time and memory grow with the square of the count, so a large dataset gets fewer.
DEFAULT_NEIGHBOURS, FEWEST_NEIGHBOURS, TAPER_SAMPLES = 56, 24, 10_000
# A new sample is linked to as many as the fitted ones, or to this many if they had all.
MAX_PREDICTION_NEIGHBOURS, PREDICTION_ROWS = 96, 2048
# The default β lowers a link between two clusters by about this much in the Z-step.
LINK_PENALTY = 2.5e-4
# Beyond this α/ρ, float32 cannot resolve the ridge term beside the reconstruction.
FLOAT32_RATIO = 30


@estimator
class SubspaceFusion(GraphClusterer):
    """Multi-view clustering by fusing the views' subspace representations.

    Parameters
    ----------
    n_clusters : number of clusters, k.
    alpha : α, weight of the reconstruction of each view, which is scaled to a variance of 1.
        The larger it is, the fewer neighbours a sample has.
    beta : β, weight of the spectral term, which pulls Z toward k components.
        None takes n m / (2000 k), which acts alike at every size.
    ridge : ρ, weight of eq. (2)'s ‖Zᵛ‖². Eq. (5) is ρ = 0. None takes 1, or 0 with `closed_form`.
    low_rank : γ, weight of a further term ‖Z‖_*. Above 0, a fit holds n × n matrices.
    n_neighbors : the nearest samples that a sample may be linked to, or None for all.
        "auto" takes 56, or all with `closed_form`. Beyond 10,000 samples it takes gradually
        fewer, down to 24, unless search="exact". With any number, most copies of a much repeated
        sample are left out of the fit.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length. "auto" also centres dense views in the search for candidates.
    idf : weight each feature by its inverse document frequency first, as for word counts.
    closed_form : use eqs. (8) and (14) as printed, which ignore the constraints. For comparison
        only: the accuracy decays as the graphs approach the identity.
    search : "exact" or "approximate" nearest neighbours. "auto" is exact where that is cheap.
    n_init : restarts of the final k-means.
    max_iter : most rounds of the four updates.
    tol : stop once a round changes Z by less than this share of its norm.
    device : "auto", "cpu", "cuda" or "cuda:N".
    dtype : "float32" or "float64".
    random_state : seed of k-means, the one random step. None takes a fresh one.
    verbose : show a progress bar on a terminal during long fits.

    Attributes
    ----------
    labels_ : (n,) cluster of each sample; NumPy unless the views were tensors.
    affinity_ : (n, n) Z, with rows on the simplex; dense, but COO on neighbours beyond n = 2048.
    view_affinities_ : the Zᵛ, in the same form.
    view_weights_ : NumPy array of the r_v.
    embedding_ : (n, k) F.
    beta_, n_neighbors_ : β as used, and the candidates per sample, or None for all.
    duality_gap_ : the largest relative duality gap among the rows of the Zᵛ in the last round.
    objective_ : the objective after each round.
    n_iter_, converged_ : the rounds run, and whether `tol` ended them.
    """

    _takes_missing_views = True
    _old_defaults: ClassVar[dict[str, Any]] = {"scaling": "unit", "search": "exact"}

    alpha: float = 1.0
    beta: float | None = None
    ridge: float | None = None
    low_rank: float = 0.0
    n_neighbors: int | str | None = "auto"
    scaling: str = "auto"
    idf: bool = False
    closed_form: bool = False
    max_iter: int = 30
    tol: float = 0.01

    _scaler: Scaler = field(init=False)
    _fitted: Samples = field(init=False)  # as scaled

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, positive=True)
        check_number("low_rank", self.low_rank)
        check_number("tol", self.tol)
        check_choice("scaling", self.scaling, *SCALINGS)
        for name in ("idf", "closed_form"):
            check_choice(name, getattr(self, name), False, True)
        for name in ("beta", "ridge"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if self.closed_form and self.low_rank:
            raise InputError("closed_form has no low_rank term. Set only one of them.")
        if self.n_neighbors not in ("auto", None):
            check_integer("n_neighbors, if it is not 'auto' or None,", self.n_neighbors)
            if self.closed_form:
                raise InputError("closed_form links all samples, so it takes no n_neighbors.")

    @property
    def _ridge(self) -> float:
        default = 0.0 if self.closed_form else 1.0
        return default if self.ridge is None else self.ridge

    @property
    def _needs_float64(self) -> bool:
        return self.closed_form or self.alpha > FLOAT32_RATIO * self._ridge

    def _count_neighbours(self, n_samples: int) -> int | None:
        count = self.n_neighbors
        if isinstance(count, str):
            shrinking = 1 if self.search == "exact" else min(TAPER_SAMPLES / n_samples, 1) ** 0.33
            default = max(round(DEFAULT_NEIGHBOURS * shrinking), FEWEST_NEIGHBOURS)
            count = None if self.closed_form else default
        return None if count is None else min(count, n_samples - 1)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m, itemsize = len(samples), len(samples.views), 8 if self._needs_float64 else itemsize
        count = self._count_neighbours(n)
        width = count or n
        factors = sum(n * min(d, width) * ((count or 1) + 2) for d in self.n_features_) * itemsize
        graphs = n * width * ((3 * m + 10) * itemsize + (BYTES_PER_LINK if count else 0))
        rest = 2 * samples.n_bytes(itemsize) + self._read_out_memory(n, itemsize)
        advice = f"Set n_neighbors to {min(width // 2, DEFAULT_NEIGHBOURS)} or fewer"
        if self.low_rank:
            graphs, advice = graphs + n**2 * (8 * itemsize + 32), "Set low_rank to 0"
        return factors + graphs + rest, advice

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        m, k = len(samples.views), self.n_clusters
        if len(samples) < 2:
            raise InputError("Subspace fusion needs at least 2 samples.")
        if self.closed_form and not samples.is_complete:
            raise InputError("closed_form needs every view of every sample.")
        working_dtype = torch.float64 if self._needs_float64 else dtype
        self._scaler, samples = _scale(samples, self.scaling, working_dtype, self.idf)
        thinning = thin_copies(samples, k) if self._count_neighbours(len(samples)) else None
        self._fitted = samples.take(thinning.kept) if thinning else samples
        n = len(self._fitted)
        self.beta_ = 2 * LINK_PENALTY * n * m / k if self.beta is None else self.beta
        candidates = self._candidates(self._fitted)
        problem = model.Problem(
            self._fitted, candidates, k, self.alpha, self.beta_, self._ridge, self.low_rank
        )
        updates = printed if self.closed_form else model

        state, self.objective_ = updates.initialise(problem), []
        for _ in self._iterations():
            old, state = state.consensus, updates.step(problem, state)
            self.objective_.append(model.objective(problem, state))
            change = (state.consensus - old).norm()
            self.converged_ = bool(change < self.tol * state.consensus.norm())
            if self.converged_:
                break

        graphs, weights, _, graph, spectrum, embedding = state
        self.view_weights_ = np.array(weights)
        self.view_affinities_ = [candidates.graph(g.weights.to(dtype)).matrix() for g in graphs]
        self._check_gap(torch.stack([g.gap for g in graphs]), dtype, "lower alpha")
        embedding = self._join_components(graph, spectrum, embedding, self._fitted, generator)
        labels = self._read_out(graph, embedding, generator)
        if thinning:
            labels, self._fitted = self._restore_copies(thinning, labels), samples
            self.view_affinities_ = [thinning.expand(each) for each in self.view_affinities_]
        return labels

    def _candidates(self, samples: Samples) -> Candidates:
        n, device = len(samples), samples.present.device
        self.n_neighbors_ = count = self._count_neighbours(n)
        if count is None:
            return AllSamples(n, device)
        if count < n - 1:
            self.notes_.append(
                f"Each sample is linked only to its {count} nearest. n_neighbors=None allows all."
            )
        columns, allowed = self._nearest(count)
        return Neighbours(torch.arange(n, device=device), columns, allowed)

    def _nearest(self, count: int, queries: Samples | None = None) -> tuple[Tensor, Tensor]:
        centred = self.scaling == "auto"
        return nearest_candidates(self._fitted, self._scaler, count, centred, queries)

    def _links(self, samples: Samples) -> Tensor:
        """Eq. (2) in each view, on the nearest fitted samples, fused with the fitted r."""
        fitted, device = self._fitted, samples.present.device
        samples = self._scaler(samples).map(in_layout_of, fitted.views)
        count = min(self.n_neighbors_ or MAX_PREDICTION_NEIGHBOURS, len(fitted))
        columns, allowed = self._nearest(count, samples)
        view_weights, links = np.maximum(self.view_weights_, model.MIN_SHARE).tolist(), []
        for rows in torch.arange(len(samples), device=device).split(PREDICTION_ROWS):
            used, slots = columns[rows].unique(return_inverse=True)
            both = fitted.take(used).followed_by(samples.take(rows))
            own = torch.arange(len(used), len(both), device=device)
            candidates = Neighbours(own, slots, allowed[rows])
            graphs = [ViewGraph(*v, candidates, self.alpha, self._ridge) for v in both.each_view()]
            fused, shares = model.fuse(graphs, view_weights)
            links.append(normalize(fused / shares.clamp_min(model.MIN_SHARE), p=1))
        return Links(columns, torch.cat(links).to(self.embedding_)).matrix(len(fitted))


def _scale(samples: Samples, scaling: str, dtype: torch.dtype, idf: bool) -> tuple[Scaler, Samples]:
    """Views of variance 1, so that one α suits them all."""
    if not idf:
        return fit_scaler(samples, scaling, dtype, unit_variance=True)
    columns = list(map(inverse_document_frequency, samples.views, samples.present.sum(0)))
    weighted = samples.map(scale_columns, columns)
    scaler, scaled = fit_scaler(weighted, scaling, dtype, unit_variance=True)
    recipes = [recipe.after(each) for recipe, each in zip(scaler.recipes, columns, strict=True)]
    return scaler._replace(recipes=recipes), scaled
