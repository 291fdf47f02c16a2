"""The results of runs, gathered into the cells of a table."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from torch_mvc.app.conditions import Conditions
from torch_mvc.app.report import REPORT_SETTINGS
from torch_mvc.errors import InputError

# Settings that do not make another method or dataset.
NEUTRAL = {"seed", "runs", "device", "verbose", "save_model", "plots", *REPORT_SETTINGS}
NEUTRAL |= {"tuned_on_labels", "shuffle"}  # these two are read from the config
FILE_ORDER = ("shuffle", "false")
Settings = tuple[tuple[str, str], ...]


class Key(NamedTuple):
    method: str
    settings: Settings  # that change the method
    dataset: str
    tuned: bool
    conditions: Settings = ()  # that change the data
    searched: tuple[str, ...] = ()  # for a point of a grid search, the settings that it varies

    def __str__(self) -> str:
        return f"{self.label} on {self.column}{', tuned' if self.tuned else ''}"

    @property
    def label(self) -> str:
        return described(self.method, self.settings)

    @property
    def column(self) -> str:
        return described(self.dataset, self.conditions)

    def value(self, name: str) -> str | None:
        return dict(self.settings + self.conditions).get(name)

    def without(self, *names: str) -> "Key":
        settings, conditions = (
            tuple(pair for pair in each if pair[0] not in names)
            for each in (self.settings, self.conditions)
        )
        return self._replace(settings=settings, conditions=conditions)


@dataclass
class Cell:
    """The scores of each seed. None at all means that the run failed."""

    runs: dict[int, dict[str, float]] = field(default_factory=dict)
    seconds: dict[int, float] = field(default_factory=dict)
    peak_bytes: dict[int, int] = field(default_factory=dict)
    is_filled: bool = False  # the method was given means in place of what was missing
    name: str | None = None  # of the method, from its YAML file
    fingerprint: dict[str, Any] | None = None  # of its data, its code and its parameters

    def mean(self, metric: str) -> float:
        return 100 * float(np.mean([scores[metric] for scores in self.runs.values()]))

    def std(self, metric: str) -> float:
        return 100 * float(np.std([scores[metric] for scores in self.runs.values()]))

    def cost(self) -> tuple[float | None, float | None]:
        """The median seconds and MB. The median leaves out what only a first fit costs."""
        seconds, peak = (
            float(np.median(list(each.values()))) if each else None
            for each in (self.seconds, self.peak_bytes)
        )
        return seconds, None if peak is None else peak / 1e6


def described(name: str, settings: Settings) -> str:
    return f"{name} ({spelled(settings)})" if settings else name


def spelled(settings: Settings) -> str:
    return ", ".join(f"{short_name(name)}={value}" for name, value in settings)


def short_name(setting: str) -> str:
    return setting.removeprefix("method.").removeprefix("dataset.")


def by_value(settings: Settings) -> list[tuple[str, int, float, str]]:
    """A key that sorts numbers as numbers."""
    return [(name, *_sortable(value)) for name, value in settings]


def _sortable(value: str) -> tuple[int, float, str]:
    try:
        return 0, float(value), ""
    except ValueError:
        return 1, 0, value


def key_of(config: dict[str, Any]) -> Key:
    overrides = config.get("overrides") or _spelled_out(config)
    given = dict(override.lstrip("+").partition("=")[::2] for override in overrides)
    method, dataset = given.pop("method"), given.pop("dataset")
    dataset = given.pop("dataset.path", dataset).strip("'\"")
    if given.get("preset") in ("default", "tuned"):
        del given["preset"]
    pairs = [pair for pair in sorted(given.items()) if pair[0] not in NEUTRAL]
    conditions = [p for p in pairs if p[0].startswith("dataset.") or p[0] in Conditions._fields]
    settings = tuple(pair for pair in pairs if pair not in conditions)
    if not config.get("shuffle"):  # results of format 1 have no such setting, and were not shuffled
        conditions.append(FILE_ORDER)
    tuned, searched = config["tuned_on_labels"], tuple(config.get("grid", ()))
    return Key(method, settings, dataset, tuned, tuple(conditions), searched)


def gather(folders: Iterable[Path]) -> dict[Key, Cell]:
    """Every fit with scores below these folders. Runs that differ only in seeds are pooled."""
    paths: list[Path] = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        paths += folder.rglob("results.json")
    cells: dict[Key, Cell] = {}
    for path in sorted(paths, key=lambda each: (each.stat().st_mtime, each)):
        try:
            _add(cells, json.loads(path.read_text(encoding="utf-8")))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a result of torch_mvc.") from error
    # Jobs end in any order, so the numbers of a sweep decide.
    methods, datasets = ([getattr(key, part) for key in cells] for part in ("method", "dataset"))
    ordered = sorted(
        cells,
        key=lambda key: (
            *(methods.index(key.method), by_value(key.settings)),
            *(datasets.index(key.dataset), by_value(key.conditions)),
        ),
    )
    return {key: cells[key] for key in ordered}


def _add(cells: dict[Key, Cell], record: dict[str, Any]) -> None:
    """A later run replaces an earlier one of its seed, and all that had other data or code."""
    config = record["config"]
    if not config["method"] or not record["metrics"]:
        return
    parameters = {name: value for name, value in config["method"].items() if name != "_name_"}
    key, fingerprint = key_of(config), record.get("fingerprint", {}) | {"method": parameters}
    if key not in cells or cells[key].fingerprint != fingerprint:
        cells[key] = Cell(fingerprint=fingerprint)
    cell = cells[key]
    cell.name = config["method"].get("_name_")
    for run in record["runs"]:
        cell.runs[run["seed"]], cell.seconds[run["seed"]] = run["scores"], run["seconds"]
        cell.is_filled |= run.get("mean_filled", False)
        if run.get("peak_bytes") is not None:
            cell.peak_bytes[run["seed"]] = run["peak_bytes"]


def _spelled_out(config: dict[str, Any]) -> list[str]:
    """Where the command was not recorded, the class and all the parameters name the run."""
    groups = {group: dict(config[group]) for group in ("method", "dataset")}
    names = f"method={groups['method'].pop('_target_')}", f"dataset={groups['dataset'].pop('name')}"
    pairs = [
        (f"{group}.{name}", value) for group in groups for name, value in groups[group].items()
    ]
    pairs += [(name, config.get(name) or None) for name in ("missing_rate", "noise")]
    return [*names, *(f"{name}={value}" for name, value in pairs if value is not None)]
