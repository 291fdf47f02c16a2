"""The results of runs, gathered into the cells of a table."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from torch_mvc.app.report import REPORT_SETTINGS
from torch_mvc.errors import InputError

# Settings that do not make another method or dataset.
NEUTRAL = {"preset", "seed", "runs", "device", "verbose", "save_model", "plots", *REPORT_SETTINGS}
Settings = tuple[tuple[str, str], ...]


class Key(NamedTuple):
    method: str
    settings: Settings  # that change the method
    dataset: str
    tuned: bool

    def __str__(self) -> str:
        return f"{self.label} on {self.dataset}{', tuned' if self.tuned else ''}"

    @property
    def label(self) -> str:
        changes = ", ".join(
            f"{name.removeprefix('method.')}={value}" for name, value in self.settings
        )
        return f"{self.method} ({changes})" if changes else self.method


@dataclass
class Cell:
    """The scores of each seed. None at all means that the run failed."""

    runs: dict[int, dict[str, float]] = field(default_factory=dict)

    def mean(self, metric: str) -> float:
        return 100 * float(np.mean([scores[metric] for scores in self.runs.values()]))

    def std(self, metric: str) -> float:
        return 100 * float(np.std([scores[metric] for scores in self.runs.values()]))


def key_of(overrides: list[str], tuned: bool) -> Key:
    settings = dict(override.lstrip("+").partition("=")[::2] for override in overrides)
    method, dataset = settings.pop("method"), settings.pop("dataset")
    dataset = settings.pop("dataset.path", dataset).strip("'\"")
    settings = {name: value for name, value in sorted(settings.items()) if name not in NEUTRAL}
    options = {name: settings.pop(name) for name in list(settings) if name.startswith("dataset.")}
    if options:
        dataset += f" ({', '.join(f'{name[8:]}={value}' for name, value in options.items())})"
    return Key(method, tuple(settings.items()), dataset, tuned)


def gather(folders: Iterable[Path]) -> dict[Key, Cell]:
    """Every fit with scores below these folders. Runs that differ only in seeds are pooled."""
    cells: dict[Key, Cell] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder.")
        # Of two runs with one seed, as on a file that has changed, the later one counts.
        for path in sorted(folder.rglob("results.json"), key=lambda p: (p.stat().st_mtime, p)):
            try:
                record = json.loads(path.read_text(encoding="utf-8"))
                config, runs = (
                    record["config"],
                    {run["seed"]: run["scores"] for run in record["runs"]},
                )
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path} is not a result of torch_mvc.") from error
            if config["method"] and record["metrics"]:
                overrides = config.get("overrides") or _spelled_out(config)
                cells.setdefault(key_of(overrides, config["tuned_on_labels"]), Cell()).runs.update(
                    runs
                )
    return cells


def _spelled_out(config: dict[str, Any]) -> list[str]:
    """Where the command was not recorded, the class and all the parameters name the run."""
    groups = {group: dict(config[group]) for group in ("method", "dataset")}
    names = f"method={groups['method'].pop('_target_')}", f"dataset={groups['dataset'].pop('name')}"
    pairs = (
        (f"{group}.{name}", value) for group in groups for name, value in groups[group].items()
    )
    return [*names, *(f"{name}={value}" for name, value in pairs if value is not None)]


def with_best_views(cells: dict[Key, Cell]) -> dict[Key, Cell]:
    """Of runs on single views, keep the one with the best ACC. That takes the true labels."""
    result: dict[Key, Cell] = {}
    for key, cell in cells.items():
        settings = dict(key.settings)
        if settings.get("method.view", "").isdecimal():
            best = key._replace(settings=tuple((settings | {"method.view": "best*"}).items()))
            rival = result.get(best)
            if not (rival and rival.runs) or (cell.runs and cell.mean("acc") > rival.mean("acc")):
                result[best] = cell
        else:
            result[key] = cell
    return result
