"""The lowest eigenvectors of a graph's Laplacian."""

import math

from torch import Tensor

from torch_mvc.ops.graph import Graph, for_many_products
from torch_mvc.ops.linalg import (
    Operator,
    eigh,
    rayleigh_ritz,
    seeded_normal,
    solver_tolerance,
)
from torch_mvc.ops.notices import warn_at_limit
from torch_mvc.ops.sparse import for_products
from torch_mvc.ops.tuning import tuning

MAX_PASSES = 100
MAX_DEGREE = 200
MANY_SAMPLES, LANES = 20_000, 8
# Growth of the lowest eigenvector in one pass. Much more would drown the others in float32.
AMPLIFICATION = 1e3


def laplacian_eigenvectors(
    graph: Graph, count: int, start: Tensor | None = None, normalised: bool = False
) -> tuple[Tensor, Tensor]:
    """Solve  min tr(FᵀLF)  s.t.  FᵀF = I,  for F of shape (n, count).

    A small graph, or one with negative weights, is decomposed directly. Any other goes through
    Chebyshev-filtered subspace iteration, which as a block method finds repeated eigenvalues.

    start: (n, count), a guess at F. normalised: take D^(−1/2) L D^(−1/2) for L.
    Returns the ascending eigenvalues and F.
    """
    matrix = graph.normalised_laplacian if normalised else graph.laplacian
    width = count + max(8, count // 2)  # spare vectors speed up the convergence
    if graph.n_samples > MANY_SAMPLES:
        width = LANES * ((width + LANES - 3) // LANES)  # whole vectors multiply twice as fast
    is_small = graph.n_samples <= tuning(matrix.device).eigh_samples
    if is_small or width >= graph.n_samples or graph.weights.min() < 0:
        values, vectors = eigh(matrix.to_dense())
        return values[:count], vectors[:, :count].contiguous()

    # A narrow block stays in the cache in any order.
    laplacian = (for_many_products if width > 4 * LANES else for_products)(matrix).__matmul__
    block = seeded_normal((graph.n_samples, width), graph.weights)
    if start is not None:
        block[:, :count] = start
    ceiling = 2 if normalised else 2 * float(graph.degrees.max())  # Gershgorin's bound
    tolerance = solver_tolerance(block.dtype)
    values, vectors, _ = rayleigh_ritz(laplacian, block)
    for _ in range(MAX_PASSES):
        # The filter damps eigenvalues above the cut, which must lie above all the wanted ones.
        last_wanted, last = values[[count - 1, -1]].tolist()
        cut = max(last, last_wanted + ceiling * (2 / MAX_DEGREE) ** 2)
        block = _chebyshev_filter(laplacian, vectors, min(cut, 0.9 * ceiling), ceiling)
        values, vectors, image = rayleigh_ritz(laplacian, block)
        if (image - vectors * values)[:, :count].norm(dim=0).max() <= tolerance:
            break
    else:
        warn_at_limit("The Laplacian's eigensolver", MAX_PASSES)
    return values[:count], vectors[:, :count].contiguous()


def _chebyshev_filter(matrix: Operator, block: Tensor, low: float, high: float) -> Tensor:
    """Apply the polynomial of `matrix` that is within ±1 on [low, high] and grows fastest below."""
    centre, radius = (high + low) / 2, (high - low) / 2
    degree = math.ceil(math.acosh(AMPLIFICATION) / math.acosh(centre / radius))
    previous, current = block, matrix(block).sub_(block, alpha=centre).div_(radius)
    for _ in range(min(degree, MAX_DEGREE) - 1):
        shifted = matrix(current).sub_(current, alpha=centre)
        previous, current = current, shifted.mul_(2 / radius).sub_(previous)
    return current
