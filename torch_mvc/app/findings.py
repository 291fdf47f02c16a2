"""The tables and figures of a run's report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torch_mvc import explain, plots
from torch_mvc.app.results import Results
from torch_mvc.datasets import Dataset
from torch_mvc.errors import InputError
from torch_mvc.explain import association_table, marker_table
from torch_mvc.explain.annotations import as_table, batch_columns
from torch_mvc.explain.survival import conventional_survival, read_survival

MAX_CSV_ROWS = 250_000  # beyond these, markers.csv has only the best CSV_MARKERS
CSV_MARKERS = 100  # of each cluster and view
MAX_MARKER_ROWS = 5 * 10**6  # beyond these, only the rows of markers.csv are made


@dataclass
class Findings:
    """A table stays empty if it cannot be made, and a remark then says why."""

    markers: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=marker_table.COLUMNS)
    )
    associations: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=association_table.COLUMNS)
    )
    support: pd.DataFrame = field(default_factory=pd.DataFrame)
    figures: dict[str, Figure] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    top: int | None = None  # the markers of each cluster and view in markers.csv, if not all

    @property
    def cautions(self) -> list[str]:
        rows = self.associations[self.associations.confounded.astype(bool)]
        return [f"Caution, {row.column}: {row.note}" for row in rows.itertuples()]

    def csv_tables(self) -> dict[str, pd.DataFrame]:
        # Views go in a column and not the header, where their names could not be protected.
        support = [(*cell, value) for cell, value in self.support.T.unstack().items()]
        groups = self.markers.groupby(["cluster", "view"])
        return {
            "markers.csv": groups.head(self.top) if self.top else self.markers,
            "associations.csv": self.associations,
            "view_support.csv": pd.DataFrame(support, columns=["cluster", "view", "support"]),
        }

    @contextmanager
    def trying(self, part: str) -> Iterator[None]:
        """A part that does not apply to these data costs none of the others."""
        try:
            yield
        except InputError as error:
            self.remarks.append(f"No {part}: {error}")


def check_columns(annotations: pd.DataFrame, setting: str, columns: Any) -> None:
    (read_survival if setting == "survival" else batch_columns)(annotations, columns)


def find(results: Results) -> Findings:
    data, labels, found = results.data, results.runs[0].labels, Findings()
    table, k = _annotations(data), len(np.unique(labels))
    survival, batch = results.config.get("survival"), results.config.get("batch")
    if survival is None and (named := conventional_survival(table)):
        with found.trying("survival"), warnings.catch_warnings(action="ignore"):
            read_survival(table, named)
            survival = named
            found.remarks.append(
                f"Survival was found by its columns' names: survival=[{','.join(map(str, named))}]."
            )

    with found.trying("markers"):
        n_rows = k * sum(view.shape[1] for view in data.views)
        found.top = CSV_MARKERS if n_rows > MAX_CSV_ROWS else None
        top = found.top if n_rows > MAX_MARKER_ROWS else None
        found.markers = explain.markers(data, labels, top=top, device=results.device)
        found.figures["markers"] = plots.markers(found.markers)
    with found.trying("view support"):
        found.support = explain.view_support(data, labels, device=results.device)
        found.figures["view_support"] = plots.view_support(found.support)
    with found.trying("associations"):
        found.associations = explain.associations(
            labels, table, survival or None, batch=batch, views=data
        )
    if survival:
        with found.trying("survival plot"), warnings.catch_warnings(action="ignore"):  # given above
            found.figures["survival"] = plots.survival(labels, table, survival)
    return found


def _annotations(data: Dataset) -> pd.DataFrame:
    """With the true classes as one more column."""
    table, _ = as_table(data)
    if data.labels is None:
        return table
    codes = np.ma.filled(data.labels, -1)
    classes = pd.Categorical.from_codes(codes, data.class_names or range(codes.max() + 1))
    table = table.copy()
    table.insert(0, "true label", classes, allow_duplicates=True)
    return table
