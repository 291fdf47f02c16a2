"""About how much memory a fit takes."""

from torch_mvc.methods.auto.forest import piece_count
from torch_mvc.methods.auto.graphs import MAX_WIDE, NEAR
from torch_mvc.methods.auto.view import MAX_NEAR
from torch_mvc.methods.auto.whitening import count_components
from torch_mvc.ops.fit_scaler import MIN_WIDE
from torch_mvc.ops.samples import Samples

PLACED_BYTES = 1000  # for the links of each sample that is placed among the landmarks


def bytes_needed(samples: Samples, n_fitted: int, n_clusters: int, itemsize: int) -> float:
    """n_fitted: the samples on which the clusters are found."""
    n, widths = len(samples), [view.shape[1] for view in samples.views]
    rank = count_components(n_fitted, n_clusters)
    joint, apart = min(rank, sum(widths)), sum(min(rank, width) for width in widths)
    n_spaces = 2 if max(widths) >= MIN_WIDE else 1
    links = n_spaces * (5 * MAX_WIDE // 2 + 3 * (2 * NEAR + len(widths) * MAX_NEAR))
    columns = 6 * joint + 4 * apart + 4 * piece_count(n_fitted, n_clusters)
    views = 2 * samples.n_bytes(itemsize) / n
    fitting = n_fitted * (views + links * (6 + itemsize) + columns * itemsize)
    if n_fitted == n:
        return fitting

    sparse = Samples([view for view in samples.views if view.is_sparse], samples.present)
    placing = n * (PLACED_BYTES + 2 * (joint + apart) * itemsize) + 3 * sparse.n_bytes(itemsize)
    return max(fitting, placing) + min(fitting, placing) / 2  # the two overlap in part
