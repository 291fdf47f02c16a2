"""`merge_costs` as one fused float32 kernel for CUDA. Its terms never leave the registers."""

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from torch_mvc.methods.dwmvc.merge_cost import formula
from torch_mvc.ops.sparse import CompressedRows

TINY, LANES = tl.constexpr(formula.TINY), tl.constexpr(formula.LANES)
# The polynomial is scaled to bits, the unit of the hardware's logarithm.
LOG_2 = tl.constexpr(math.log(2))
C0, C1, C2, C3, C4, C5, C6 = (tl.constexpr(c / math.log(2)) for c in formula.SMOOTH_PART)
# A program's tile: this many of a sample's entries by this many clusters.
TILE = 32, 64


def triton_merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    on_nvidia = sums.is_cuda and torch.version.hip is None  # PTX aborts AMD's compiler
    if on_nvidia and torch.cuda.get_device_capability(sums.device) < (7, 0):
        raise RuntimeError("Triton needs a GPU of compute capability 7.0 or higher")
    sums, own = sums.contiguous(), own.contiguous()
    costs = torch.empty_like(own)
    tensors = rows.starts, rows.columns, rows.values, weights, sums, own, costs
    grid = len(own), triton.cdiv(own.shape[1], TILE[1])
    with torch.cuda.device_of(sums):
        n_groups = own.shape[1] // formula.LANES
        accumulate[grid](*tensors, n_groups, *TILE, on_nvidia, enable_fp_fusion=True)
    return costs


# Restarts drop out as they converge, which must not cost a compilation each time.
@triton.jit(do_not_specialize=["n_groups"])
def accumulate(
    starts: tl.tensor,
    columns: tl.tensor,
    values: tl.tensor,
    weights: tl.tensor,
    sums: tl.tensor,
    own: tl.tensor,
    costs: tl.tensor,
    n_groups: tl.tensor,
    ENTRIES: tl.constexpr,
    CLUSTERS: tl.constexpr,
    USE_PTX: tl.constexpr,
) -> None:
    width = n_groups * LANES  # as a product, it tells the compiler that wide loads are aligned
    row = tl.program_id(0).to(tl.int64)
    clusters = tl.program_id(1) * CLUSTERS + tl.arange(0, CLUSTERS)
    inside = clusters < width
    is_own = tl.load(own + row * width + clusters, inside, other=0.0)[None, :]

    total = tl.zeros((ENTRIES, CLUSTERS), tl.float32)
    first, end = tl.load(starts + row), tl.load(starts + row + 1)
    while first < end:
        entries = first + tl.arange(0, ENTRIES)
        filled = entries < end
        column = tl.load(columns + entries, filled, other=0).to(tl.int64)
        weight = tl.load(weights + column, filled, other=0.0)[:, None]
        x = tl.maximum(tl.load(values + entries, filled, other=0.0), TINY)[:, None]
        s = tl.load(sums + column[:, None] * width + clusters[None, :], inside[None, :], other=0.0)
        s = tl.maximum(s - is_own * x, TINY)
        low, high = tl.minimum(s, x), tl.maximum(s, x)
        # One instruction each; Triton's own forms spend thirty on cases that cannot occur.
        if USE_PTX:
            r = low * _instruction("rcp.approx.ftz.f32 $0, $1;", high)
            log = _instruction("lg2.approx.ftz.f32 $0, $1;", r)
        else:
            r = low / high
            log = tl.log2(r)
        smooth = C0 + r * (C1 + r * (C2 + r * (C3 + r * (C4 + r * (C5 + r * C6)))))
        total += weight * low * (log - smooth)
        first += ENTRIES
    tl.store(costs + row * width + clusters, tl.sum(total, 0) * LOG_2, inside)


@triton.jit
def _instruction(ptx: tl.constexpr, x: tl.tensor) -> tl.tensor:
    return tl.inline_asm_elementwise(ptx, "=f,f", [x], tl.float32, is_pure=True, pack=1)
