"""The three papers' methods as further candidates, with their defaults."""

import torch
from torch import Tensor

from torch_mvc.methods.dimcles import DiMCLES
from torch_mvc.methods.dwmvc import DWMVC
from torch_mvc.methods.subspace_fusion import SubspaceFusion
from torch_mvc.ops.neighbours.index import search_in_force
from torch_mvc.ops.notices import warnings_as_notes
from torch_mvc.ops.samples import Samples

METHODS = {"dimcles": DiMCLES, "subspace_fusion": SubspaceFusion, "dwmvc": DWMVC}


def method_labels(
    name: str, samples: Samples, n_clusters: int, dtype: torch.dtype, seed: int
) -> Tensor:
    """Raises InputError, with the reason, where the method does not suit the samples."""
    device = samples.present.device
    model = METHODS[name](n_clusters, device=device, dtype=dtype, random_state=seed, verbose=False)
    model.search = search_in_force().kind
    # A candidate that did not converge is no cause for alarm: its score says how good it is.
    with warnings_as_notes(f"Of the candidate {type(model).__name__}: "):
        labels: Tensor = model.fit_predict(samples.views, present=samples.present)
    return labels
