"""Equal rows are found, whatever their layout, and no others."""

import numpy as np
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import seeds, to_numpy
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.ops.repeats import distinct_samples


@given(seeds, st.booleans(), st.sampled_from([np.float32, np.float64]))
def test_distinct_samples_are_numpys(device, seed, sparse, dtype):
    rng = np.random.default_rng(seed)
    rows = rng.choice([0.0, -0.0, 1, -1, 2], (200, 4)).astype(dtype)
    present = np.c_[np.ones(200, bool), rng.random(200) < 0.8]
    views = np.split(rows, [3], 1)
    given = [scipy.sparse.csr_array(view) if sparse else view for view in views]
    distinct = distinct_samples(as_samples(given, device, present))
    content = np.c_[views[0], views[1] * present[:, 1:], present] + 0
    _, first, kind = np.unique(content, axis=0, return_index=True, return_inverse=True)
    of_row = to_numpy(distinct.of_row).astype(int)
    np.testing.assert_array_equal(np.sort(first)[of_row], first[kind.ravel()])
    np.testing.assert_array_equal(to_numpy(distinct.copies), np.bincount(of_row))
    np.testing.assert_array_equal(to_numpy(distinct.samples.views[0])[of_row], views[0])
