"""The top eigenvectors of a symmetric operator whose spectrum has no known bounds."""

import torch
from torch import Tensor

from torch_mvc.ops.linalg import Operator, generic_block, rayleigh_ritz, solver_tolerance

MAX_PASSES = 200


def top_eigenvectors(
    operator: Operator, like: Tensor, count: int, start: Tensor | None = None
) -> Tensor:
    """Solve  max tr(UᵀAU)  s.t.  UᵀU = I,  by block Krylov steps that never lower the trace.

    like: a tensor with A's rows, type and device. start: (n, count), a guess at U.
    """
    width = min(count + 6, len(like))
    block = generic_block((len(like), width), like)
    if start is not None:
        block[:, :count] = start
    for _ in range(MAX_PASSES):
        values, vectors, image = (part[..., -width:] for part in rayleigh_ritz(operator, block))
        residual = image - vectors * values
        if residual[:, -count:].norm(dim=0).max() <= solver_tolerance(like.dtype) * values[-1]:
            break
        block = torch.cat([vectors, residual, operator(residual)], 1)
    return vectors[:, -count:].contiguous()
