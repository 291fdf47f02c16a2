"""Clustering in the style of scanpy's tools: the results go into the AnnData or MuData object."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.methods.auto import AutoMVC
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.ops.blocks import even_slices
from torch_mvc.tabular.ids import check_unique, take_rows

__all__ = ["cluster"]
LINKS_AT_A_TIME = 2**14
MAX_LINKS = 30  # of each cell. Some methods link all pairs, which UMAP would draw as one cloud.


def cluster(
    data: Any,
    n_clusters: Any = "auto",
    *,
    views: str | Sequence[str] | None = None,
    method: type[MultiViewClusterer] = AutoMVC,
    key_added: str = "mvc",
    random_state: int | None = 0,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Cluster the cells of a MuData or AnnData object. Returns None, or with `copy` the copy.

    views: of AnnData, "X" and entries of `obsm` or `layers`. Of MuData, modalities, their entries
        as "rna:X_pca", and its own `obsm`. By default, the X of every modality.
    method, parameters: the estimator's class, and any further parameters of it.

    With the default `key_added`, this writes
    obs["mvc"], obs["mvc_confidence"]: the clusters as categories, and how sure each cell is.
    obsm["X_mvc"]: the embedding.
    obsp["mvc_connectivities"], obsp["mvc_distances"]: the fused graph, and its links' lengths.
    uns["mvc"]: the account, and what tells scanpy of that graph. The latter is also put in
        uns["neighbors"], for `sc.tl.umap(data)`, unless the object has neighbours already.
    """
    if not hasattr(data, "obs_names"):
        raise InputError(f"data must be a MuData or AnnData object, not {type(data).__name__}.")
    if not isinstance(method, type) or not issubclass(method, MultiViewClusterer):
        raise InputError(f"method must be an estimator's class, such as DiMCLES, not {method!r}.")
    if unknown := parameters.keys() - method().get_params().keys():
        raise InputError(f"{method.__name__} has no parameter {min(unknown)!r}.")
    if not isinstance(key_added, str) or not key_added or key_added in getattr(data, "mod", ()):
        raise InputError(f"key_added must be a name that no modality has, not {key_added!r}.")

    matrices = _views(data, views)
    model: Any = method(n_clusters, random_state=random_state, **parameters).fit(matrices)
    notes, mapper = model.notes_, model
    if not hasattr(model, "affinity_"):
        shared = {name: getattr(model, name) for name in ("device", "dtype", "random_state")}
        mapper = AutoMVC(model.n_clusters_, verbose=False, **shared).fit(matrices)
        notes = [
            *notes,
            f"{method.__name__} learns no graph, so the graph and embedding are AutoMVC's.",
        ]
    labels, embedding = np.asarray(model.labels_), mapper.embedding_.numpy(force=True)
    graph = _connectivities(mapper.affinity_)
    confidence = model.confidence_ if hasattr(model, "confidence_") else _confidence(graph, labels)
    record = {
        "connectivities_key": f"{key_added}_connectivities",
        "distances_key": f"{key_added}_distances",
        "params": {
            "n_neighbors": max(int(np.median(np.diff(graph.indptr))), 2),
            "method": "umap",  # the kind of graph that scanpy's UMAP expects
            "metric": "euclidean",
            "use_rep": f"X_{key_added}",
        },
    }

    # Nothing is written until all is computed, so a failure leaves the object as it was.
    distances, data = _distances(graph, embedding), data.copy() if copy else data
    names = list(map(str, range(model.n_clusters_)))
    data.obs[key_added] = pd.Categorical.from_codes(labels, names)
    data.obs[f"{key_added}_confidence"] = confidence
    data.obsm[f"X_{key_added}"] = embedding
    data.obsp[record["connectivities_key"]], data.obsp[record["distances_key"]] = graph, distances
    data.uns.pop(f"{key_added}_colors", None)  # scanpy's, for the earlier clusters
    data.uns[key_added] = record | {
        "estimator": method.__name__,
        "views": list(matrices),
        "account": getattr(model, "account_", "\n".join(notes)),
        "suggested_counts": getattr(model, "suggested_counts_", [model.n_clusters_]),
    }
    neighbours = data.uns.get("neighbors")
    if neighbours is None or neighbours.get("connectivities_key") == record["connectivities_key"]:
        data.uns["neighbors"] = record
    return data if copy else None


def _views(data: Any, names: str | Sequence[str] | None) -> dict[str, Any]:
    """Each with a row for each cell of `data`, in its order."""
    modalities = getattr(data, "mod", {})
    # Each name's owner and the mapping that has it, or None for X. Nothing is read until asked for.
    places: dict[str, tuple[Any, Any, str]] = {}
    for prefix, owner in [("", data), *((f"{name}:", each) for name, each in modalities.items())]:
        is_mudata = hasattr(owner, "mod")
        for entries in [owner.obsm] if is_mudata else [owner.layers, owner.obsm]:
            places |= {prefix + key: (owner, entries, key) for key in entries if key is not None}
        if not is_mudata:
            places[prefix + "X"] = owner, None, "X"
    # MuData's own `obsm` has a mask under each modality's name, which this replaces.
    places |= {name: (each, None, "X") for name, each in modalities.items()}

    names = list(modalities) or ["X"] if names is None else names
    views, cells = {}, data.obs_names.tolist()
    for name in [names] if isinstance(names, str) else names:
        if name not in places:
            raise InputError(f"There is no view {name!r}, only {', '.join(places)}.")
        owner, entries, key = places[name]
        matrix = owner.X if entries is None else entries[key]
        if matrix is None:
            raise InputError(
                f"The view {name!r} is empty. Give views=[...], of {', '.join(places)}."
            )
        views[name] = _in_order(name, matrix, owner.obs_names.tolist(), cells)

    listed = {cell for owner in modalities.values() for cell in owner.obs_names}
    if modalities and listed != set(cells):
        raise InputError("The modalities' cells have changed. Call update() on the MuData first.")
    viewed = {cell for name in views for cell in places[name][0].obs_names}
    if views and (lacking := [cell for cell in cells if cell not in viewed]):
        raise InputError(
            f"{len(lacking)} cells, such as {lacking[0]!r}, are in none of the views "
            f"{', '.join(views)}. Add a view that has them, or leave them out."
        )
    return views


def _in_order(name: str, matrix: Any, ids: list[str], cells: list[str]) -> Any:
    if ids != cells:
        check_unique(name, ids)
    if isinstance(matrix, pd.DataFrame):
        return (matrix if ids == cells else matrix.reindex(cells)).reset_index(drop=True)
    if hasattr(matrix, "to_memory"):  # sparse, and backed by a file
        matrix = matrix.to_memory()
    return take_rows(matrix if scipy.sparse.issparse(matrix) else np.asarray(matrix), ids, cells)


def _connectivities(affinity: Tensor) -> Any:
    """As UMAP has them: a cell's strongest link is 1, and a link counts if either end has it."""
    links = affinity.cpu().to_sparse_coo().coalesce()
    (rows, columns), weights = links.indices().numpy(), links.values().float().numpy()
    kept = (rows != columns) & (weights > 0)
    order = np.flatnonzero(kept)[np.lexsort((-weights[kept], rows[kept]))]
    rows, columns, weights = rows[order], columns[order], weights[order]
    strongest = rows.searchsorted(rows)
    kept = np.arange(len(rows)) - strongest < MAX_LINKS
    entries = (weights / weights[strongest])[kept], (rows[kept], columns[kept])
    graph = scipy.sparse.csr_matrix(entries, links.shape)
    return (graph + graph.T - graph.multiply(graph.T)).minimum(1).tocsr()


def _distances(graph: Any, embedding: np.ndarray) -> Any:
    lengths, (rows, columns) = graph.copy(), graph.tocoo().coords
    for block in even_slices(graph.nnz, LINKS_AT_A_TIME):
        differences = embedding[rows[block]] - embedding[columns[block]]
        lengths.data[block] = np.linalg.norm(differences, axis=1)
    return lengths


def _confidence(graph: Any, labels: np.ndarray) -> np.ndarray:
    """The share of a cell's links, by weight, that stay in its cluster."""
    links = graph.tocoo()
    stays = labels[links.row] == labels[links.col]
    inside, total = (
        np.bincount(links.row, w, len(labels)) for w in (links.data * stays, links.data)
    )
    return inside / np.where(total > 0, total, 1)
