"""The estimators DiMCLES and MCLES."""

import math
from dataclasses import field
from typing import Any, ClassVar

import torch
from torch import Tensor

from torch_mvc.errors import check_choice, check_integer, check_number
from torch_mvc.methods.base.copies import thin_copies
from torch_mvc.methods.base.graph import GraphClusterer
from torch_mvc.methods.base.state import estimator
from torch_mvc.methods.dimcles.completion import complete_components, nearest_latents
from torch_mvc.methods.dimcles.confinement import Limit
from torch_mvc.methods.dimcles.model import LATENT_RIDGE, Problem, initialise, objective, step
from torch_mvc.methods.dimcles.patterns import Patterns
from torch_mvc.methods.dimcles.self_expression import express
from torch_mvc.ops.fit_scaler import SCALINGS, fit_scaler
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.graph import BYTES_PER_LINK
from torch_mvc.ops.linalg import shifted_inverses
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.sparse import for_products

PREDICTION_ROUNDS = 3
LOCAL_LINKS = 100  # in a few dimensions, more only cost time
NEAREST_LINKS, MIN_CONFINED_SAMPLES = 40, 2000
USUAL_LINKS = 30  # per sample, for the estimate of memory


@estimator
class DiMCLES(GraphClusterer):
    """Diversity-induced multi-view clustering in a latent embedded space.

    Parameters
    ----------
    n_clusters : number of clusters, k.
    alpha : α, weight of the latent samples' reconstruction from each other.
    beta : β, weight of ‖Z‖². The larger β/α, the more neighbours a sample has.
    gamma : γ, weight of the spectral term, which pulls Z toward k components.
    diversity_weight : λ, weight of the HSIC between the views' projections.
    latent_dim : d, width of R. Lowered to the rank of the data if it is above it.
    max_links : the most non-zeros in a row of Z. None is the paper's model, which has no limit
        and fits every copy of a much repeated sample.
    scaling : "auto" keeps a sample's size in the views where it matters, and "unit" scales every
        sample to unit length, as the paper does.
    search : "exact" lets a row of Z take any sample, and "approximate" only its 40 nearest.
        "auto" is exact below 2,000 samples, and with max_links=None.
    n_init : restarts of the final k-means.
    max_iter : most rounds of the four updates.
    tol : stop once a round lowers the objective by less than this share of its distance from
        the error of rank-d PCA, which no fit can go below.
    device : "auto", "cpu", "cuda" or "cuda:N".
    dtype : "float32" or "float64".
    random_state : seed of k-means, the one random step. None takes a fresh one.
    verbose : show a progress bar on a terminal during long fits.

    Attributes
    ----------
    labels_ : (n,) cluster of each sample; NumPy unless the views were tensors.
    affinity_ : (n, n) Z, with rows on the simplex; dense up to n = 2048, else sparse COO.
    embedding_ : (n, k) F.
    latent_ : (n, d) R.
    projections_ : one (n_features, d) matrix Pᵛ per view.
    n_neighbors_ : where the search is approximate, the nearest samples to which each row of Z is
        confined. Else None.
    duality_gap_ : the largest relative duality gap among the rows of Z in the last Z-step. For a
        confined row, it certifies the best weights on that row's own columns only.
    objective_ : eq. (3) after each round.
    n_iter_, converged_ : the rounds run, and whether `tol` ended them.
    """

    _takes_missing_views = True
    _old_defaults: ClassVar[dict[str, Any]] = {
        "max_links": None,
        "scaling": "unit",
        "search": "exact",
    }

    alpha: float = 0.8
    beta: float = 0.4
    gamma: float = 0.004
    diversity_weight: float = 0.3
    latent_dim: int = 70
    max_links: int | None = 200
    scaling: str = "auto"
    max_iter: int = 30
    tol: float = 0.01

    _scaler: Scaler = field(init=False)
    _kernels: Tensor = field(init=False)  # the PᵛᵀPᵛ

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for name in ("alpha", "beta"):
            check_number(name, getattr(self, name), positive=True)
        for name in ("gamma", "diversity_weight", "tol"):
            check_number(name, getattr(self, name))
        check_integer("latent_dim", self.latent_dim)
        check_choice("scaling", self.scaling, *SCALINGS)
        if self.max_links is not None:
            check_integer("max_links", self.max_links)

    def _memory(self, samples: Samples, itemsize: int) -> tuple[float, str]:
        n, m = len(samples), len(samples.views)
        d = min(self.latent_dim, sum(self.n_features_), n)
        latents = n * d * (5 * 8 * m + 8 * itemsize) + 2 * d * itemsize * sum(self.n_features_)
        graph = n * min(
            n, self._count_neighbours(n) or USUAL_LINKS
        ) * BYTES_PER_LINK + self._read_out_memory(n, itemsize)
        views = samples.n_bytes(itemsize) + (0 if samples.is_complete else samples.n_bytes(8))
        return views + latents + graph, "Lower latent_dim"

    def _fit(self, samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
        self._scaler, samples = fit_scaler(samples, self.scaling, dtype)
        thinning = None if self.max_links is None else thin_copies(samples, self.n_clusters)
        if thinning:
            samples = samples.take(thinning.kept)
        self.n_neighbors_ = self._count_neighbours(len(samples))
        grams = Grams(samples.views)
        components = grams.principal_components(self.latent_dim)
        pca_error = grams.trace - float(components.double().square().sum())
        if not samples.is_complete and self._limit.local:
            components = complete_components(components, grams, samples)
        if not samples.is_complete and dtype == torch.float32:
            # On the samples of one view, R is often of lower rank. The P-step would then magnify
            # the rounding of float32 into Kᵛ that are not positive, and the R-step would diverge.
            grams = Grams([view.double() for view in samples.views])
        weights, patterns = (self.alpha, self.beta, self.gamma), Patterns(samples.present)
        problem = Problem(
            grams, patterns, self.n_clusters, weights, self.diversity_weight, self._limit
        )

        state = initialise(problem, components)
        history = [objective(problem, state)]
        for _ in self._iterations():
            state = step(problem, state)
            history.append(objective(problem, state))
            # With missing views the objective can fall below PCA's error, so β‖Z‖² is a floor.
            ridge_term = self.beta * float(state.affinity.graph.weights.square().sum())
            scale = max(history[-1] - pca_error, ridge_term)
            self.converged_ = abs(history[-2] - history[-1]) < self.tol * scale
            if self.converged_:
                break

        projections, self.latent_, affinity, spectrum, embedding = state
        self.objective_, self._kernels = history[1:], projections.kernels
        explicit = grams.to_features(projections.coefficients.to(grams.dtype))
        self.projections_ = [each.to(dtype) for each in explicit]
        self._check_gap(affinity.gap, dtype, "raise beta")
        embedding = self._join_components(affinity.graph, spectrum, embedding, samples, generator)
        labels = self._read_out(affinity.graph, embedding, generator)
        if thinning:
            labels = self._restore_copies(thinning, labels)
            self.latent_ = self.latent_[thinning.source]
        return labels

    def _count_neighbours(self, n_samples: int) -> int | None:
        """None scores all columns of Z for each row, which compares all pairs many times."""
        is_cheap = n_samples < MIN_CONFINED_SAMPLES or self.max_links is None
        if self.search == "exact" or (self.search == "auto" and is_cheap):
            return None
        return min(self.max_links or NEAREST_LINKS, NEAREST_LINKS, n_samples)

    @property
    def _limit(self) -> Limit:
        # Among rows that keep their size, a sample can be a combination of quite unlike ones.
        local = self._scaler.sized_share > 1 / 2
        if self.n_neighbors_ is not None:
            return Limit(self.n_neighbors_, local, nearest=True)
        if local and self.max_links is not None:
            return Limit(min(self.max_links, LOCAL_LINKS), local)
        return Limit(self.max_links, local)

    def _links(self, samples: Samples) -> Tensor:
        """Minimise a new sample's terms of eq. (3) over its r and z, with P and R held fixed."""
        samples, patterns = self._scaler(samples), Patterns(samples.present)
        pairs = zip(samples.views, self.projections_, strict=True)
        images = torch.stack([for_products(view) @ projection for view, projection in pairs]).sum(0)
        kernels, scale = patterns.sums(self._kernels), math.sqrt(self.alpha / self.beta)
        latent = patterns.multiply(images, shifted_inverses(kernels, LATENT_RIDGE).to(images))
        inverses = shifted_inverses(kernels, self.alpha).to(images)
        if not samples.is_complete and self._limit.local:
            near = nearest_latents(latent, samples.present, self.latent_, self._kernels)
            completed = patterns.multiply(images + self.alpha * near, inverses)
            latent = latent.where(samples.present.all(1, keepdim=True), completed)
        links = express(scale * latent, scale * self.latent_, self._limit)
        for _ in range(PREDICTION_ROUNDS - 1):
            reconstruction = for_products(links) @ self.latent_
            latent = patterns.multiply(images + self.alpha * reconstruction, inverses)
            links = express(scale * latent, scale * self.latent_, self._limit)
        return links


@estimator
class MCLES(DiMCLES):
    """Multi-view clustering in a latent embedded space (Chen, Huang, Wang and Huang, AAAI 2020).

    `DiMCLES` without the diversity term: the same parameters, less `diversity_weight`.
    """

    diversity_weight: float = field(default=0.0, init=False)
