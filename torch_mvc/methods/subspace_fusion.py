"""Multi-view clustering by subspace fusion.

Each of the m views writes every sample as a convex combination of the others, and a consensus Z
stays near the weighted mean of these graphs Zᵛ. With samples in rows, eqs. (2) and (5) give

    min  Σ_v (α‖Xᵛ − ZᵛXᵛ‖² + ρ‖Zᵛ‖²) + m‖Z − Σ_v r_v Zᵛ‖² + β tr(FᵀL_Z F)
    s.t. r and the rows of Z and the Zᵛ lie on the simplex,  diagonals are 0,  FᵀF = I

A graph is an (n, w) matrix of weights on each sample's candidates. Where a sample lacks view v,
its row and column are zero in Zᵛ, and there Z − Σ_v r_v Zᵛ = Σ_v r_v (Z − Zᵛ) has no term for v.
docs/subspace-fusion.md lists the departures from the paper.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.errors import InputError, check_choice, check_integer, check_number
from torch_mvc.inputs import RandomState
from torch_mvc.methods.graph_base import GraphClusterer
from torch_mvc.ops.candidates import AllSamples, Candidates, Neighbours
from torch_mvc.ops.directions import OwnDirections
from torch_mvc.ops.graph import BYTES_PER_LINK
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.neighbours import nearest_neighbours
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import MIN_VARIANCE, inverse_document_frequency, scale_columns, variance
from torch_mvc.ops.simplex_qp import project_simplex, solve_simplex_qps
from torch_mvc.ops.sparse import CompressedRows, in_layout_of
from torch_mvc.ops.spectral import laplacian_eigenvectors
from torch_mvc.ops.view_graph import FreeViewGraph, ViewGraph

ViewGraphs = Sequence[ViewGraph | FreeViewGraph]

# By default, all samples are candidates up to this many, and beyond it the nearest few.
MAX_UNRESTRICTED_SAMPLES, DEFAULT_NEIGHBOURS = 1024, 48
# A new sample is linked to as many as the fitted ones, or to this many if they had all.
MAX_PREDICTION_NEIGHBOURS, PREDICTION_ROWS = 96, 2048
# The default β lowers a link between two clusters by about this much in the Z-step.
LINK_PENALTY = 2.5e-4
# Keeps the Z-step regular where only views of weight 0 can carry a link.
MIN_SHARE = 0.01
# Beyond this α/ρ, float32 cannot resolve the ridge term beside the reconstruction.
FLOAT32_RATIO = 30


def fuse(graphs: ViewGraphs, view_weights: list[float]) -> tuple[Tensor, Tensor]:
    """G = Σ_v r_v Zᵛ, and for each link the share of r in the views that can carry it."""
    fused = torch.zeros_like(graphs[0].weights)
    shares = torch.zeros_like(fused)
    for graph, weight in zip(graphs, view_weights, strict=True):
        fused.add_(graph.weights, alpha=weight)
        shares.add_(graph.allowed, alpha=weight)
    return fused, shares


def initial_view_weights(graphs: ViewGraphs, distances: Tensor, n_clusters: int) -> list[float]:
    """Equal weights, but lower for a view that says less than half as much about F as the best.

    What a view says is how much shorter its links are, in F, than those of chance.
    distances: (n, w), the ‖f_i − f_j‖², whose mean over all pairs is 2(k − 1)/n.
    """
    lengths = torch.stack([(g.weights * distances).sum() / g.weights.sum() for g in graphs])
    chance = 2 * max(n_clusters - 1, 1) / len(distances)
    gains = (1 - lengths.double() / chance).nan_to_num(0).clamp_min(1e-3)
    gains = gains.clamp_max(gains.max() / 2)
    return (gains / gains.sum()).tolist()


def update_consensus(fused: Tensor, shares: Tensor, penalties: Tensor, allowed: Tensor) -> Tensor:
    """Z-step, eq. (6): each row of G − (β/4m)Δ, projected on the simplex.

    penalties: (n, w), the (β/4m)‖f_i − f_j‖². The shares are 1 unless views are missing.
    """
    return project_simplex(fused * shares - penalties, allowed / shares.clamp_min(MIN_SHARE) ** 2)


def update_view_weights(consensus: Tensor, graphs: ViewGraphs) -> list[float]:
    """r-step, eq. (11):  min ‖Σ_v r_v (Z − Zᵛ)‖²  on the simplex. Ties go to equal weights."""
    misfits = torch.stack([consensus * graph.allowed - graph.weights for graph in graphs], 1)
    values, vectors = eigh((misfits @ misfits.mT).sum(0, dtype=torch.float64).cpu())
    # The solver adds ‖r‖². At this scale, that term only settles what rounding cannot.
    resolution = 1e-8 * values[-1] + 1e-10
    directions = OwnDirections((vectors * (values.relu() / resolution).sqrt())[None])
    zeros = values.new_zeros(1, len(graphs) + 1)
    return solve_simplex_qps(directions, zeros[:, 1:], zeros, 1e-12).weights[0].tolist()


def update_view_graphs_(
    graphs: ViewGraphs, consensus: Tensor, view_weights: list[float], ridge: float, fusion: float
) -> Tensor:
    """Zᵛ-step, eq. (12), for one view after another. Returns what is left of Z − Σ_v r_v Zᵛ.

    fusion: the weight of that term, which is m, but 1 in eq. (14). Without a ridge, the step is
    singular at r_v = 0. There a proximal term keeps Zᵛ near its old value, and the descent holds.
    """
    fused, shares = fuse(graphs, view_weights)
    misfit = consensus * shares - fused
    for graph, weight in zip(graphs, view_weights, strict=True):
        misfit.add_(graph.weights, alpha=weight)  # now the paper's A
        curvature = ridge + fusion * weight**2
        proximal = max(graph.MIN_CURVATURE - curvature, 0)
        pull = (fusion * weight * misfit).add_(graph.weights, alpha=proximal)
        graph.solve(curvature + proximal, pull)
        misfit.sub_(graph.weights, alpha=weight)
    return misfit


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
    n_neighbors : the nearest samples that a sample may be linked to, or None for all.
        "auto" takes all up to 1,024 samples, and 48 beyond.
    idf : weight each feature by its inverse document frequency first, as for word counts.
    closed_form : use eqs. (8) and (14) as printed, which ignore the constraints. For comparison
        only: the accuracy decays as the graphs approach the identity.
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

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        alpha: float = 1.0,
        beta: float | None = None,
        ridge: float | None = None,
        n_neighbors: int | str | None = "auto",
        idf: bool = False,
        closed_form: bool = False,
        n_init: int = 20,
        max_iter: int = 30,
        tol: float = 0.01,
        device: str | torch.device = "auto",
        dtype: str | torch.dtype = "float32",
        random_state: RandomState = None,
        verbose: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.alpha = alpha
        self.beta = beta
        self.ridge = ridge
        self.n_neighbors = n_neighbors
        self.idf = idf
        self.closed_form = closed_form
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.device = device
        self.dtype = dtype
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        check_number("alpha", self.alpha, positive=True)
        check_number("tol", self.tol)
        check_integer("n_init", self.n_init)
        for name in ("idf", "closed_form"):
            check_choice(name, getattr(self, name), False, True)
        for name in ("beta", "ridge"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        if self.n_neighbors not in ("auto", None):
            check_integer("n_neighbors, if it is not 'auto' or None,", self.n_neighbors)
            if self.closed_form:
                raise InputError("closed_form links all samples, so it takes no n_neighbors.")

    @property
    def _ridge(self) -> float:
        return float(not self.closed_form) if self.ridge is None else self.ridge

    @property
    def _needs_float64(self) -> bool:
        return self.closed_form or self.alpha > FLOAT32_RATIO * self._ridge

    def _count_neighbours(self, n_samples: int) -> int | None:
        count = self.n_neighbors
        if isinstance(count, str):
            unrestricted = n_samples <= MAX_UNRESTRICTED_SAMPLES or self.closed_form
            count = None if unrestricted else DEFAULT_NEIGHBOURS
        return None if count is None or count >= n_samples - 1 else count

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m, itemsize = len(samples), len(samples.views), 8 if self._needs_float64 else itemsize
        count = self._count_neighbours(n)
        width = count or n
        factors = sum(n * min(d, width) * ((count or 1) + 2) for d in self.n_features_) * itemsize
        graphs = n * width * ((3 * m + 10) * itemsize + (BYTES_PER_LINK if count else 0))
        rest = samples.n_bytes(itemsize) + self._read_out_memory(n, itemsize)
        advice = f"Set n_neighbors to {min(width // 2, DEFAULT_NEIGHBOURS)} or fewer"
        return factors + graphs + rest, advice

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        n, m, k = len(samples), len(samples.views), self.n_clusters
        if n < 2:
            raise InputError("Subspace fusion needs at least 2 samples.")
        if self.closed_form and not samples.is_complete:
            raise InputError("closed_form needs every view of every sample.")
        self.beta_ = 2 * LINK_PENALTY * n * m / k if self.beta is None else self.beta
        samples = self._fit_scaling(samples, torch.float64 if self._needs_float64 else dtype)
        candidates = self._candidates(samples)
        graphs = self._view_graphs(samples, candidates)
        allowed = torch.stack([graph.allowed for graph in graphs]).any(0)
        # A sample that shares no view with any candidate is placed by F alone.
        allowed |= candidates.allowed(samples.present.any(1)) & ~allowed.any(1, keepdim=True)

        def z_step(penalties: Tensor) -> Tensor:
            fused, shares = fuse(graphs, weights)
            if self.closed_form:  # eq. (8)
                return fused - penalties / 2
            return update_consensus(fused, shares, penalties / (4 * m), allowed)

        # There is no F yet, so the first Z is the mean of the views' graphs.
        weights, no_penalties = [1 / m] * m, torch.zeros_like(graphs[0].weights)
        consensus = z_step(no_penalties)
        _, embedding = laplacian_eigenvectors(candidates.graph(consensus), k)
        if not self.closed_form:
            weights = initial_view_weights(graphs, candidates.squared_distances(embedding), k)
        if min(weights) < max(weights):
            consensus = z_step(no_penalties)
            _, embedding = laplacian_eigenvectors(candidates.graph(consensus), k, embedding)

        self.objective_, self.converged_ = [], False
        for _ in self._iterations():
            old, consensus = consensus, z_step(self.beta_ * candidates.squared_distances(embedding))
            weights = update_view_weights(consensus, graphs)
            fusion = 1 if self.closed_form else m
            misfit = update_view_graphs_(graphs, consensus, weights, self._ridge, fusion)
            graph = candidates.graph(consensus)
            spectrum, embedding = laplacian_eigenvectors(graph, k, embedding)  # F-step
            self.objective_.append(self._objective(graphs, misfit, spectrum))
            self.converged_ = bool((consensus - old).norm() < self.tol * consensus.norm())
            if self.converged_:
                break

        self.view_weights_ = np.array(weights)
        self._views, self._present = samples.views, samples.present
        self.view_affinities_ = [candidates.graph(g.weights.to(dtype)).matrix() for g in graphs]
        self._check_gap(torch.stack([g.gap for g in graphs]), dtype, "lower alpha")
        embedding = self._join_components(graph, spectrum, embedding, samples, generator)
        return self._read_out(graph, embedding, generator)

    def _links(self, samples: Samples) -> CompressedRows:
        """Eq. (2) in each view, on the nearest fitted samples, fused with the fitted r."""
        fitted, device = Samples(self._views, self._present), self._present.device
        samples = self._scale(samples, self._views[0].dtype).map(in_layout_of, self._views)
        count = min(self.n_neighbors_ or MAX_PREDICTION_NEIGHBOURS, len(fitted))
        columns, links = nearest_neighbours(fitted, count, samples), []
        for rows in torch.arange(len(samples), device=device).split(PREDICTION_ROWS):
            used, slots = columns[rows].unique(return_inverse=True)
            both = fitted.take(used).followed_by(samples.take(rows))
            candidates = Neighbours(torch.arange(len(used), len(both), device=device), slots)
            graphs = [ViewGraph(*v, candidates, self.alpha, self._ridge) for v in both.each_view()]
            fused, shares = fuse(graphs, np.maximum(self.view_weights_, MIN_SHARE).tolist())
            links.append(normalize(fused / shares.clamp_min(MIN_SHARE), p=1))
        return CompressedRows.from_slots(columns, torch.cat(links).to(self.embedding_))

    def _fit_scaling(self, samples: Samples, dtype: torch.dtype) -> Samples:
        """After the unit lengths, give each view a variance of 1, so that one α suits them all."""
        counts = samples.present.sum(0)
        self._idf = list(map(inverse_document_frequency, samples.views, counts)) if self.idf else []
        samples = samples.map(scale_columns, self._idf) if self._idf else samples
        samples = super()._fit_scaling(samples, dtype)
        variances = torch.stack(list(map(variance, samples.views, counts)))
        self._scales = variances.clamp_min(MIN_VARIANCE).rsqrt().tolist()
        return samples.map(torch.mul, self._scales)

    def _scale(self, samples: Samples, dtype: torch.dtype) -> Samples:
        samples = samples.map(scale_columns, self._idf) if self._idf else samples
        return super()._scale(samples, dtype).map(torch.mul, self._scales)

    def _candidates(self, samples: Samples) -> Candidates:
        n, device = len(samples), samples.present.device
        self.n_neighbors_ = count = self._count_neighbours(n)
        if count is None:
            return AllSamples(n, device)
        self.notes_.append(
            f"Each sample is linked only to its {count} nearest. n_neighbors=None allows all."
        )
        return Neighbours(torch.arange(n, device=device), nearest_neighbours(samples, count))

    def _view_graphs(self, samples: Samples, candidates: Candidates) -> ViewGraphs:
        """The start, eq. (2)."""
        if self.closed_form:
            return [FreeViewGraph(view, self.alpha, self._ridge) for view in samples.views]
        return [ViewGraph(*v, candidates, self.alpha, self._ridge) for v in samples.each_view()]

    def _objective(self, graphs: ViewGraphs, misfit: Tensor, spectrum: Tensor) -> float:
        """tr(FᵀL_Z F) is the sum of `spectrum`, the eigenvalues that belong to F."""
        own = sum(
            g.error + self._ridge * g.weights.square().sum(dtype=torch.float64) for g in graphs
        )
        return float(own + len(graphs) * misfit.square().sum() + self.beta_ * spectrum.sum())
