"""The merge cost of eq. (16), by the fastest of its three forms that works on the device."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from torch_mvc.errors import first_line
from torch_mvc.methods.dwmvc.merge_cost.formula import LANES, torch_merge_costs
from torch_mvc.ops.notices import note
from torch_mvc.ops.sparse import CompressedRows
from torch_mvc.ops.tuning import tuning

Kernel = Callable[[CompressedRows, Tensor, Tensor, Tensor], Tensor]


def merge_costs(rows: CompressedRows, sums: Tensor, weights: Tensor, own: Tensor) -> Tensor:
    """The cost of each sample against each cluster, of however many restarts: (samples, clusters).

    rows: (samples, columns), not negative. weights: (columns,).
    sums: (columns, clusters), padded so that `clusters` is a multiple of LANES.
    own: (samples, clusters), 1 where the sample is in the cluster and is first drawn out, else 0.
    """
    if sums.shape[1] % LANES:
        raise ValueError(f"The number of clusters must be padded to a multiple of {LANES}.")
    kernel, fault = choose_kernel(sums.device, sums.dtype)
    if fault:
        note(f"DWMVC uses a slower form of its merge cost. {fault}")
    return kernel(rows, sums, weights, own)


def choose_kernel(device: torch.device, dtype: torch.dtype) -> tuple[Kernel, str | None]:
    """The fastest form that works here, and what is wrong with the fused kernel, if anything."""
    if dtype != torch.float32:
        return torch_merge_costs, None
    return _checked_kernel(tuning(device).kernel, device)


@cache
def _checked_kernel(compiler: str, device: torch.device) -> tuple[Kernel, str | None]:
    """Compile the kernel, and hold one small launch of it to the torch form."""
    entries = torch.arange(6, dtype=torch.int32, device=device)
    rows = CompressedRows(entries // 3, entries % 3, (entries + 1).float() / 8, 2)
    sums = torch.linspace(1, 9, 3 * LANES, dtype=torch.float32, device=device).view(3, LANES)
    problem = rows, sums, sums.new_ones(3), torch.eye(2, LANES, dtype=sums.dtype, device=device)
    try:
        kernel = _import_kernel(compiler)
        if not torch.allclose(kernel(*problem), torch_merge_costs(*problem), rtol=1e-4):
            raise ArithmeticError("it gave wrong values")
    except torch.OutOfMemoryError:  # no fault of the kernel, so it must not be remembered as one
        raise
    except Exception as error:  # a compiler can fail in any way
        return torch_merge_costs, f"The {compiler} kernel failed: {first_line(error)}."
    return kernel, None


def _import_kernel(compiler: str) -> Kernel:
    """Each compiler is slow to import, so it is loaded on first use."""
    if compiler == "numba":
        from torch_mvc.methods.dwmvc.merge_cost.numba_kernel import numba_merge_costs

        return numba_merge_costs
    from torch_mvc.methods.dwmvc.merge_cost.triton_kernel import triton_merge_costs

    return triton_merge_costs
