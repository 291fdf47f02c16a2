"""Every setting that changes the speed of a fit and not its answer, for each kind of device."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import torch

BLOCK_TEMPORARIES = 6  # work on a block holds at most this many tensors of its size at once
MIN_BLOCK_ELEMENTS = 2**22


@dataclass(frozen=True)
class Tuning:
    block_elements: int  # the size of the largest temporary in a block of rows
    elementwise_elements: int  # the same, for work that makes many cheap passes over a block
    dense_samples: int  # a graph of up to this many samples is stored dense
    cached_samples: float  # a graph of more samples multiplies its rows in an order that is local
    sparse_share: float  # a dense view with a lower share of non-zeros is made sparse
    longest_row: int | None  # a sparse product cuts longer rows into pieces
    sorted_sums: bool  # sums over groups sort their terms first, to add them in a fixed order
    kernel: str  # what compiles fused kernels: "numba" or "triton"
    unchecked_bytes: int  # a smaller need is not worth asking the system for its free memory
    eigh_in_float64: bool
    eigh_samples: int = 256  # a Laplacian of up to this size is decomposed whole
    gradient_steps: int = 20  # on a simplex QP, before the far costlier steps of Newton's method

    def block_bytes(self, itemsize: int) -> int:
        """The most memory that work on a block takes."""
        return BLOCK_TEMPORARIES * self.block_elements * itemsize

    def within(self, n_bytes: float, itemsize: int) -> "Tuning":
        """These settings, with the blocks halved until they fit in `n_bytes` or are minimal."""
        if self.block_bytes(itemsize) <= n_bytes or self.block_elements <= MIN_BLOCK_ELEMENTS:
            return self
        half = self.block_elements // 2
        smaller = replace(
            self,
            block_elements=half,
            elementwise_elements=min(self.elementwise_elements, half),
            dense_samples=min(self.dense_samples, math.isqrt(half // 2)),
        )
        return smaller.within(n_bytes, itemsize)


TUNINGS = {
    # A CPU is fastest on blocks that stay near its cache.
    "cpu": Tuning(
        block_elements=2**22,
        elementwise_elements=2**18,
        dense_samples=256,
        cached_samples=20_000,
        sparse_share=0.05,
        longest_row=None,
        sorted_sums=False,
        kernel="numba",
        unchecked_bytes=2**29,
        eigh_in_float64=False,
    ),
    # A GPU is fastest with few, large launches. It gives each row of a sparse product to one
    # thread, and adds the terms of a group in any order. Its float32 eigensolver can fail on a
    # matrix of low rank, after which later calls fail too.
    "cuda": Tuning(
        block_elements=2**27,
        elementwise_elements=2**27,
        dense_samples=2048,
        cached_samples=math.inf,
        sparse_share=0,
        longest_row=512,
        sorted_sums=True,
        kernel="triton",
        unchecked_bytes=0,
        eigh_in_float64=True,
    ),
}
_in_force = ContextVar("tunings", default=TUNINGS)


def tuning(device: torch.device) -> Tuning:
    return _in_force.get()[device.type]


@contextmanager
def tuned(device: torch.device, settings: Tuning) -> Iterator[None]:
    """Use `settings` for this kind of device, in this thread, until the block ends."""
    token = _in_force.set(_in_force.get() | {device.type: settings})
    try:
        yield
    finally:
        _in_force.reset(token)
