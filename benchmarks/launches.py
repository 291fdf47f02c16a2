"""Operations and host syncs in a fit on the GPU's code path. They bound the time of small problems.

The counts need no GPU: on a CPU, the solvers are switched to the settings they use on CUDA.
"""

from collections import Counter
from unittest import mock

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.common import main
from torch_mvc import DWMVC, AutoMVC, DiMCLES, SubspaceFusion
from torch_mvc.datasets import load_dataset
from torch_mvc.ops import blocks, graph, simplex_qp, sparse

# Operations after which the host waits for a number or a shape.
SYNCS = {"_local_scalar_dense", "nonzero", "_linalg_eigh", "_linalg_check_errors", "bincount"}
SYNCS |= {"unique_consecutive", "_unique2", "_coalesce", "_to_sparse", "tolist"}


class Counts(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if not operation.is_view:
            self.calls[operation.overloadpacket.__name__] += 1
        return operation(*args, **(kwargs or {}))

    def counted_tolist(self):
        """Tensor.tolist does not pass through the dispatcher on a CPU."""

        def tolist(tensor, original=Tensor.tolist):
            self.calls["tolist"] += 1
            return original(tensor)

        return tolist


def launches(device):
    """Torch operations that are not views, and how many of them make the host wait."""
    for setting in (blocks.BLOCK_ELEMENTS, graph.DENSE_SAMPLES, simplex_qp.GRADIENT_STEPS):
        setting["cpu"] = setting["cuda"]
    sparse.SPARSE_SHARE = 0
    fits = [(DiMCLES, "orl"), (DWMVC, "reuters"), (DWMVC, "event8")]
    fits += [(SubspaceFusion, "orl"), (SubspaceFusion, "handwritten")]
    for method, name in [*fits, (AutoMVC, "orl"), (AutoMVC, "reuters")]:
        data = load_dataset(name)
        model = method(data.n_classes, device=device, random_state=0, verbose=False)
        counts = Counts()
        with counts, mock.patch.object(Tensor, "tolist", counts.counted_tolist()):
            model.fit(data.views)
        syncs = sum(counts.calls[name] for name in SYNCS)
        print(f"{method.__name__:14} {name:11} {counts.calls.total():6} operations {syncs:5} syncs")


if __name__ == "__main__":
    main([launches], __doc__)
