"""The top eigenvectors of a symmetric operator whose spectrum has no known bounds."""

import torch
from torch import Tensor

from torch_mvc.ops.linalg import (
    Operator,
    rayleigh_ritz,
    seeded_normal,
    solver_tolerance,
)
from torch_mvc.ops.notices import warn_at_limit

MAX_PASSES = 200


def top_eigenvectors(
    operator: Operator, like: Tensor, count: int, start: Tensor | None = None
) -> Tensor:
    """Solve  max tr(UᵀAU)  s.t.  UᵀU = I,  by block Krylov steps that never lower the trace.

    like: a tensor with A's rows, type and device. start: (n, count), a guess at U.
    """
    width = min(count + 6, len(like))
    if start is None:
        block = seeded_normal((len(like), width), like)
    else:
        block = torch.cat([start, operator(start)], 1)
    for _ in range(MAX_PASSES):
        values, vectors, image = (part[..., -width:] for part in rayleigh_ritz(operator, block))
        residual = image - vectors * values
        if residual[:, -count:].norm(dim=0).max() <= solver_tolerance(like.dtype) * values[-1]:
            break
        block = torch.cat([vectors, residual, operator(residual[:, -count:])], 1)
    else:
        warn_at_limit("The kernel's eigensolver", MAX_PASSES)
    return vectors[:, -count:].contiguous()
