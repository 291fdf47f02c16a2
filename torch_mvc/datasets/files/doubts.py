"""Views that could just as well be something else, at which the reader stops."""

from itertools import combinations

from torch_mvc.datasets.files.names import OUTCOME, is_called
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import (
    Variable,
    is_binary,
    is_discrete,
    is_whole,
    to_dense,
)
from torch_mvc.errors import InputError
from torch_mvc.tabular.ids import overlap

NARROW = 100  # columns of a table whose names are looked at, or of one-hot labels


def refuse_long_table(view: Variable, variables: list[Variable]) -> None:
    """One number in each row, beside two columns of names that repeat and that pair up once."""
    if view.value.shape[1:] != (1,) or not view.is_table:
        return
    keys = [
        v for v in variables if (v.file, v.parent) == (view.file, view.parent) and v is not view
    ]
    keys = [v for v in keys if len(set(v.value.tolist())) <= len(v.value) / 2]
    for first, second in combinations(keys, 2):
        if len({*zip(first.value.tolist(), second.value.tolist(), strict=True)}) == len(view.value):
            raise InputError(
                f"{view} is a long table, in which {first.name} and {second.name} repeat. Pivot it "
                "to one row for each sample and one column for each feature."
            )


def refuse_unnamed_ids(views: list[Variable], options: Options) -> None:
    """Tables that start with the same distinct integers are not paired by position."""
    tables = [
        v for v in views if v.is_table and v.columns and not v.ids and is_whole(v.value[:, 0])
    ]
    for first, second in combinations(tables if options.id_column is None else [], 2):
        a, b = first.value[:, 0].tolist(), second.value[:, 0].tolist()
        names = {v.columns[0] for v in (first, second) if v.columns}
        if len(names) == 1 and len(set(a)) == len(a) >= 5 and overlap(a, b) > 0.5:
            name = names.pop()
            cause = f"{name} in {first} and {second} could be ids or a feature."
            raise options.refusal(cause, f"id_column={name}", "id_column=false")


def refuse_doubtful_view(
    view: Variable, views: list[Variable], has_labels: bool, options: Options
) -> None:
    matrix, names = view.value, view.columns or []
    twins = [v for v in views if v.file == view.file and v.value.shape == matrix.shape]
    is_free = not view.parent and not options.views
    if is_free and is_binary(matrix) and not all(is_binary(v.value) for v in twins):
        cause = f"{view} is binary and has the shape of another view, so it could be a mask."
        raise options.refusal(cause, "views=[...]", f"ignore=[{view.name}]")
    if matrix.shape[1] > NARROW:
        return
    matrix = to_dense(matrix)
    if len(views) > 1 and not options.views and not view.categories:
        ways = f"annotations=[{view.name}]", f"views=[{','.join(v.name for v in views)}]"
        is_one_hot = not names and is_binary(matrix) and (matrix.sum(1) == 1).all()
        if is_one_hot or (matrix.shape[1] == 1 and is_discrete(matrix[:, 0])):
            cause = f"{view} could be labels, an annotation or a view."
            raise options.refusal(cause, f"labels={view.name}", *ways)
        if outcome := next((name for name in names if is_called(OUTCOME, name)), None):
            cause = f"{view} has the column {outcome!r}, so it could be outcomes or a view."
            raise options.refusal(cause, *ways)
    is_bare_table = view.is_table and not names and matrix.shape[1] > 2
    if is_bare_table and not has_labels and options.labels is None:
        for edge, inner, place in ((-1, -2, "last"), (0, 1, "first")):
            if is_discrete(matrix[:, edge]) and not is_whole(matrix[:, inner]):
                cause = (
                    f"The {place} column of {view} has no name, and could be labels or a feature."
                )
                raise options.refusal(cause, f"labels={edge}", "labels=false")
