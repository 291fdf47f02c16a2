"""A stand-in for a CUDA GPU, so that the code that runs on one can be rehearsed on a CPU.

Tensors that are sent to "cuda" stay on the CPU but say that they are on the GPU, so a fit makes all
of CUDA's choices. What a GPU would refuse, or do badly, raises an error here. The arithmetic, the
speed and the memory of torch's own CUDA kernels are not simulated.
"""

from contextlib import ExitStack, contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from torch_mvc.methods.dwmvc import merge_cost
from torch_mvc.methods.dwmvc.merge_cost.numba_kernel import numba_merge_costs

GPU = torch.device("cuda", 0)
# Operations on real numbers that torch compiles when they are first run, with NVRTC.
NEEDS_NVRTC = {"prod", "det", "linalg_det", "slogdet", "linalg_slogdet", "logdet", "gcd", "lcm"}
NEEDS_NVRTC |= {"exp2", "sinc", "i0", "erfinv", "lgamma", "digamma", "polygamma"}
PRODUCTS = {"matmul", "__matmul__", "mm", "bmm", "addmm", "addmm_", "tensordot", "cdist"}
INDEXING = {"__getitem__", "__setitem__", "index_put_"}
TRANSFERS = {"to", "cpu", "cuda", "numpy", "__array__"}


def on_gpu(tensor):
    return tensor.__dict__.get("simulated", False)


def names_gpu(device):
    return isinstance(device, str | torch.device) and str(device).startswith("cuda")


def allows_tf32():
    precision = getattr(torch.backends.cuda.matmul, "fp32_precision", None)
    return precision == "tf32" if precision else torch.backends.cuda.matmul.allow_tf32


class SimulatedGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name == "__get__":
            name = getattr(function.__self__, "__name__", "")
            if name in ("device", "is_cuda", "is_cpu") and on_gpu(args[0]):
                return {"device": GPU, "is_cuda": True, "is_cpu": False}[name]
        if name in TRANSFERS:
            return self.transfer(name, function, args, kwargs)

        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        there = any(map(on_gpu, tensors))
        if there:
            self.check(name, args, tensors)
        if kwargs.get("device") is not None:
            there = names_gpu(kwargs["device"])
            kwargs["device"] = "cpu" if there else kwargs["device"]
        if there and kwargs.get("generator") is not None:
            raise RuntimeError("A generator on the CPU cannot draw on the GPU.")
        result = function(*args, **kwargs)
        if there:
            for each in result if isinstance(result, list | tuple) else [result]:
                if isinstance(each, Tensor):
                    each.simulated = True
        return result

    def check(self, name, args, tensors):
        # Scalars may stay on the CPU, and so may the indices into a tensor on the GPU.
        operands = [args[0], *args[2:]] if name in INDEXING else tensors
        if any(isinstance(t, Tensor) and t.ndim and not on_gpu(t) for t in operands):
            raise RuntimeError(f"{name} got tensors on both the CPU and the GPU.")
        if name.rstrip("_") in NEEDS_NVRTC or name.startswith("special_"):
            raise RuntimeError(f"{name} needs NVRTC, which some installations lack.")
        if name in PRODUCTS and not (tensors[0].is_floating_point() or tensors[0].is_complex()):
            raise RuntimeError("CUDA has no matrix product of integers.")
        if name in PRODUCTS and allows_tf32():
            raise RuntimeError("This product would be rounded to TF32.")
        if name == "linalg_eigh" and tensors[0].dtype in (torch.float32, torch.complex64):
            raise RuntimeError("CUDA's float32 eigensolver can fail for good.")

    def transfer(self, name, function, args, kwargs):
        tensor, *options = args
        there = on_gpu(tensor)
        if name in ("numpy", "__array__"):
            if there and not kwargs.get("force"):
                raise TypeError("A tensor on the GPU cannot be converted to NumPy.")
            return function(*args, **kwargs)
        for option in [*options, *kwargs.values()] if name == "to" else [name]:
            if isinstance(option, Tensor):
                there = on_gpu(option)
            elif isinstance(option, str | torch.device):
                there = names_gpu(option)
        result = tensor
        if name == "to":
            options = ["cpu" if names_gpu(each) else each for each in options]
            kwargs = {key: "cpu" if names_gpu(each) else each for key, each in kwargs.items()}
            result = function(tensor, *options, **kwargs)
        if on_gpu(result) != there:
            result = result.detach()  # a new object, so that the original keeps its device
            result.simulated = there
        return result


@contextmanager
def simulated_gpu(free_bytes=15 * 10**9):
    """One GPU, by default with the free memory of Colab's T4."""
    answers = {
        "device_count": 1,
        "get_device_name": "simulated",
        "get_device_capability": (7, 5),
        "mem_get_info": (free_bytes, free_bytes),
        "memory_allocated": 0,
        "max_memory_allocated": 0,
        "reset_peak_memory_stats": None,
        "synchronize": None,
        "memory_reserved": 0,
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(mock.patch.object(torch.cuda, name, return_value=answer))
        stack.enter_context(mock.patch.object(torch.cuda, "device_of", mock.MagicMock()))
        stack.enter_context(SimulatedGpu())
        yield


def fused_kernel_stand_in():
    """Numba's kernel in the place of Triton's, whose interpreter would take hours for a fit."""

    def kernel(rows, sums, weights, own):
        with torch._C.DisableTorchFunction():
            costs = numba_merge_costs(rows, sums, weights, own)
        return costs.to(sums.device)

    return mock.patch.object(merge_cost, "_import_kernel", return_value=kernel)


def peak_bytes(function):
    """The most memory that torch's allocator holds during a call, beyond what it held before."""
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        function()
    events = [each for each in profile.kineto_results.events() if each.name() == "[memory]"]
    held = peak = 0
    for event in sorted(events, key=lambda each: each.start_ns()):
        held += event.nbytes()
        peak = max(peak, held)
    return peak
