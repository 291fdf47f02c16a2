"""Views that carry names: a dict, a MuData object, or pandas tables with ids and categories."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from torch_mvc.errors import InputError
from torch_mvc.tabular.cells import as_categories, as_numbers, as_text, is_measurement, spelling
from torch_mvc.tabular.ids import check_unique, join_ids, take_rows

Categories = dict[int, list[str]]  # of the columns that have them, by position
MAX_RARE_CATEGORIES = 20  # with more, a column whose values mostly differ is ids or free text


class Schema(NamedTuple):
    """What a fit knew of its views beyond their numbers."""

    view_names: list[str] | None
    feature_names: list[list[str] | None]
    categories: list[Categories]


def unpack(views: Any, fitted: Schema | None = None) -> tuple[list[Any], Schema, list[Any] | None]:
    """The views as aligned matrices of numbers, their schema, and the samples' ids if known.

    fitted: the schema that new samples must follow.
    """
    views, view_names = _as_list(views, fitted)
    titles = [f"View {name}" for name in view_names or range(len(views))]
    feature_names = list(map(_feature_names, views))
    categories = fitted.categories if fitted else list(map(_categories, views, titles))
    if fitted:
        for title, names, known in zip(titles, feature_names, fitted.feature_names, strict=True):
            _check_feature_names(title, names, known)
    matrices = list(map(_numbers, views, categories, titles))
    ids = _align_(matrices, views, titles)
    return matrices, Schema(view_names, feature_names, categories), ids


def as_array(ids: list[Hashable] | None) -> np.ndarray | None:
    """Ids as integers, or else as text, which a model file can hold."""
    if ids is None:
        return None
    return np.array(ids if all(isinstance(each, int) for each in ids) else list(map(str, ids)))


def _as_list(views: Any, fitted: Schema | None) -> tuple[list[Any], list[str] | None]:
    if isinstance(getattr(views, "mod", None), Mapping):  # MuData
        views = views.mod
    names = fitted.view_names if fitted else None
    if isinstance(views, Mapping):
        by_name = {str(name): view for name, view in views.items()}
        if unknown := [name for name in by_name if names and name not in names]:
            raise InputError(f"The fit had no view {unknown[0]!r}, only {', '.join(names or [])}.")
        names = names or list(by_name)
        views = [by_name.get(name) for name in names]
    if not isinstance(views, list | tuple):
        raise InputError(
            "views must be a list or dict of (n_samples, n_features) arrays, not "
            f"{type(views).__name__}. For a single view X, pass [X]."
        )
    if fitted and len(views) != (n_fitted := len(fitted.feature_names)):
        raise InputError(f"The model was fitted on {n_fitted} views, but got {len(views)}.")
    return list(views), names


def _is_frame(view: Any) -> bool:
    return hasattr(view, "iloc") and hasattr(view, "columns")


def _feature_names(view: Any) -> list[str] | None:
    names = view.columns if _is_frame(view) else getattr(view, "var_names", None)  # or AnnData
    return None if names is None else list(map(str, names))


def _check_feature_names(title: str, names: list[str] | None, fitted: list[str] | None) -> None:
    if not names or not fitted or names == fitted:
        return
    if len(names) != len(fitted):
        raise InputError(f"{title} has {len(names)} columns, but the fit had {len(fitted)}.")
    # Columns that pandas only numbered may stand for any names, but not for the numbers reordered.
    if list(map(str, range(len(names)))) in (names, fitted) and set(names) != set(fitted):
        return
    name, expected = next(pair for pair in zip(names, fitted, strict=True) if pair[0] != pair[1])
    raise InputError(f"{title} has the column {name!r} where the fit had {expected!r}.")


def _categories(view: Any, title: str) -> Categories:
    found = {}
    for j, kind in enumerate(view.dtypes if _is_frame(view) else []):
        if kind.kind in "OSU":
            column = view.iloc[:, j]
            if kind.name != "category" and is_measurement(as_text(column)):
                continue
            found[j] = sorted(set(as_categories(column).tolist()) - {""})
            if len(found[j]) > max(MAX_RARE_CATEGORIES, len(view) / 2):
                raise InputError(
                    f"The column {column.name!r} of {title} has {len(found[j])} different texts, "
                    "so it is not categories. Make it the index, or drop it."
                )
    return found


def _numbers(view: Any, categories: Categories, title: str) -> Any:
    """A table as a matrix, with a column of 0 and 1 for each category. Other views as they are."""
    if hasattr(view, "obs_names"):  # AnnData
        return view.X
    if not _is_frame(view):
        if categories and view is not None:
            raise InputError(f"The fit had categories in {title}, so it must be a pandas table.")
        return view
    kinds = set(view.dtypes)
    if kinds and all(getattr(kind, "fill_value", None) == 0 for kind in kinds):
        return scipy.sparse.csr_array(view.sparse.to_coo())
    if not categories and all(isinstance(k, np.dtype) and k.kind in "iufc" for k in kinds):
        return view.to_numpy()
    columns = (view.iloc[:, j] for j in range(view.shape[1]))
    return np.column_stack(
        [_column(each, categories.get(j), title) for j, each in enumerate(columns)]
    )


def _column(cells: Any, categories: list[str] | None, title: str) -> np.ndarray:
    if categories is not None:  # one that the fit did not have is none of them
        texts, rows = np.unique(as_text(cells), return_inverse=True)
        keys = np.array([[spelling(text)] for text in texts.tolist()])
        return np.where(keys == "", np.nan, keys == [spelling(each) for each in categories])[rows]
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    numbers, unread = as_numbers(as_text(cells))
    if unread.size:
        raise InputError(
            f"The column {cells.name!r} of {title} has {cells.iloc[unread[0]]!r} in row "
            f"{unread[0]} (counted from 0), which is not a number."
        )
    return numbers


def _align_(matrices: list[Any], views: list[Any], titles: list[str]) -> list[Hashable] | None:
    """Give each matrix a row for each id of any view, and return those ids."""
    indexes = {v: view.obs_names for v, view in enumerate(views) if hasattr(view, "obs_names")}
    indexes |= {v: view.index for v, view in enumerate(views) if _is_frame(view)}
    numbered = [v for v, index in indexes.items() if _only_numbers_the_rows(index)]
    if len(numbered) == len(indexes):
        return None
    if len(set(map(len, indexes.values()))) > 1:  # as after dropna: the numbers are all there is
        numbered = []
    ids = {v: indexes[v].tolist() for v in sorted(indexes) if v not in numbered}
    (first, own), *_ = ids.items()
    if numbered and own != list(range(len(own))) and set(own) == set(range(len(own))):
        raise InputError(
            f"The index of {titles[first]} has the row numbers of {titles[numbered[0]]} in another "
            "order. Call sort_index() to match rows by it, or reset_index(drop=True) by position."
        )
    if all(each == own for each in ids.values()):
        return own

    if bare := [v for v, view in enumerate(views) if view is not None and v not in ids]:
        raise InputError(
            f"The tables differ in their indexes, and {titles[bare[0]]} has none, so the order of "
            "its rows is unknown. Give it an index too."
        )
    try:
        for v in ids:
            check_unique(titles[v], ids[v])
        joined = join_ids({titles[v]: ids[v] for v in ids})
    except InputError as error:
        raise InputError(
            f"{error} Tables are aligned by their index. If their rows match by position, call "
            "reset_index(drop=True)."
        ) from error
    for v in ids:
        matrices[v] = take_rows(matrices[v], ids[v], joined)
    return joined


def _only_numbers_the_rows(index: Any) -> bool:
    """Whether it is the 0, 1, 2, ... that pandas gives a table by itself."""
    is_unnamed = index.name is None and index.dtype.kind == "i"
    return is_unnamed and bool((index == np.arange(len(index))).all())
