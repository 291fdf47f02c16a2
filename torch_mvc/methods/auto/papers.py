"""The three papers' methods as candidates, with their defaults and the views as they came."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from torch_mvc.errors import InputError
from torch_mvc.methods.auto.graphs import Embedding
from torch_mvc.methods.dimcles import DiMCLES
from torch_mvc.methods.dwmvc import DWMVC
from torch_mvc.methods.subspace_fusion import SubspaceFusion
from torch_mvc.ops.notices import warnings_as_notes
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import count_entries

METHODS = {"dimcles": DiMCLES, "subspace_fusion": SubspaceFusion, "dwmvc": DWMVC}
# Non-zeros times clusters, per sample. Beyond it, DWMVC outlasts all other candidates together.
MAX_MERGE_WORK = 10_000


def method_embedding(
    name: str, samples: Samples, n_clusters: int, dtype: torch.dtype, seed: int
) -> Embedding:
    """Raises InputError, with the reason, where the method does not suit the samples."""
    device = samples.present.device
    model = METHODS[name](n_clusters, device=device, dtype=dtype, random_state=seed, verbose=False)
    if not isinstance(model, DWMVC):
        model.n_init = 1  # only its embedding is used
    elif sum(map(count_entries, samples.views)) * n_clusters > MAX_MERGE_WORK * len(samples):
        raise InputError("It is slow with this many non-zeros and clusters.")
    # A candidate that did not converge is no cause for alarm: its score says how good it is.
    with warnings_as_notes(f"Of the candidate {type(model).__name__}: "):
        labels: Tensor = model.fit_predict(samples.views, present=samples.present)
    vectors = one_hot(labels, n_clusters) if isinstance(model, DWMVC) else model.embedding_
    return Embedding(type(model).__name__, vectors.to(dtype))
