"""Operations and host syncs in a fit on the GPU's code path. They bound the time of small problems.

The counts need no GPU: the fits run on the simulated one of the tests. Numba's kernel stands in for
Triton's, and counts as one operation.
"""

from collections import Counter
from unittest import mock

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.common import main
from tests.simulated_gpu import fused_kernel_stand_in, simulated_gpu
from torch_mvc import DWMVC, AutoMVC, DiMCLES, SubspaceFusion
from torch_mvc.datasets import load_dataset

# Operations after which the host waits for a number or a shape.
SYNCS = {"_local_scalar_dense", "nonzero", "_linalg_eigh", "_linalg_check_errors", "bincount"}
SYNCS |= {"unique_consecutive", "_unique2", "_coalesce", "_to_sparse", "tolist"}


class Counts(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.large_eigh, self.cholesky = Counter(), 0, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        self.calls[name] += not operation.is_view
        if name == "_linalg_eigh":
            self.large_eigh += len(args[0]) > 256
        if name == "linalg_cholesky_ex":
            self.cholesky += args[0].shape[:-2].numel()
        return operation(*args, **(kwargs or {}))

    def counted_tolist(self):
        """Tensor.tolist does not pass through the dispatcher on a CPU."""

        def tolist(tensor, original=Tensor.tolist):
            self.calls["tolist"] += 1
            return original(tensor)

        return tolist


def launches(device):
    """Operations that are not views, syncs, eigh above 256 rows, and Cholesky factorisations."""
    fits = [(DiMCLES, "orl"), (DiMCLES, "handwritten"), (DWMVC, "reuters"), (DWMVC, "event8")]
    fits += [(SubspaceFusion, "orl"), (SubspaceFusion, "handwritten")]
    for method, name in [*fits, (AutoMVC, "orl"), (AutoMVC, "reuters")]:
        data = load_dataset(name)
        model = method(data.n_classes, device="cuda", random_state=0, verbose=False)
        counts = Counts()
        counted_tolist = mock.patch.object(Tensor, "tolist", counts.counted_tolist())
        with simulated_gpu(), fused_kernel_stand_in(), counts, counted_tolist:
            model.fit(data.views)
        syncs = sum(counts.calls[name] for name in SYNCS)
        print(
            f"{method.__name__:14} {name:11} {counts.calls.total():6} operations {syncs:5} syncs "
            f"{counts.large_eigh:3} large eigh {counts.cholesky:7} Cholesky"
        )


if __name__ == "__main__":
    main([launches], __doc__)
