"""What became of each file, variable and column, in words."""

from itertools import groupby

import numpy as np

from torch_mvc.datasets.files.variable import Variable

SHOWN = 12  # features or classes
HEADINGS = {"id": "Ids", "labels": "Labels", "annotation": "Annotations", "mask": "Mask"}


def describe_views(
    title: str, views: list[Variable], names: list[str], missing: np.ndarray
) -> list[str]:
    """missing: (samples, views), true where a sample lacks a view."""
    lines = []
    for view, name, count in zip(views, names, missing.sum(0), strict=True):
        facts = [*view.remarks]
        if count:
            facts.append(f"missing for {count} samples")
        if view.columns:
            facts.append(f"features {_shortened(view.columns)}")
        if view.file.name != title:
            facts.insert(0, str(view))
        if facts:
            lines.append(f"View {name}: {'; '.join(facts)}.")
    return lines


def describe_rest(
    variables: list[Variable], labels: np.ndarray | None, class_names: list[str] | None
) -> list[str]:
    lines = []
    for role, heading in (HEADINGS | {"unused": "Not used"}).items():
        if found := [v for v in variables if v.role == role]:
            lines.append(f"{heading}: {_by_file(found)}.")
        if role == "labels" and labels is not None:
            lines[-1] += f" The classes are {_shortened(class_names or [])}."
            if unknown := np.ma.count_masked(labels):
                lines[-1] += f" {unknown} samples have none, so scores use {len(labels) - unknown}."
    return lines


def _by_file(variables: list[Variable]) -> str:
    parts = []
    for file, group in groupby(variables, key=lambda v: v.file):
        own = list(group)
        names = [f"{v.name} ({', '.join(v.remarks)})" if v.remarks else v.name for v in own]
        is_whole_file = len(own) == 1 and str(own[0]) == file.name and not own[0].remarks
        parts.append(file.name if is_whole_file else f"{', '.join(names)} in {file.name}")
    return "; ".join(parts)


def _shortened(names: list[str]) -> str:
    return ", ".join(names if len(names) <= SHOWN else [*names[:3], "...", names[-1]])
