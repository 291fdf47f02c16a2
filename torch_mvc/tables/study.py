"""Methods × datasets × seeds, a cell at a time, so that an interrupted study can go on."""

import contextlib
import hashlib
import json
import os
import re
import traceback
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import hydra

from torch_mvc.app.experiment import CONF, load_data, run_experiment
from torch_mvc.app.fingerprints import data_digest, reload_if_edited, source_digest
from torch_mvc.app.method import method_class
from torch_mvc.app.report import REPORT_SETTINGS
from torch_mvc.errors import InputError
from torch_mvc.tables import plan
from torch_mvc.tables.cells import Cell, gather, key_of
from torch_mvc.tables.report import Report


def run_study(
    methods: Sequence[str],
    datasets: Sequence[str],
    folder: str | os.PathLike[str],
    runs: int = 5,
    overrides: Sequence[str] = (),
    config_dir: str | os.PathLike[str] | None = None,
    grids: Sequence[str] = (),
) -> Report:
    """Run every cell that `folder` does not have yet, with default and with any tuned parameters.

    methods: names in conf/method, each with any settings of its own, as in "dimcles alpha=0.5".
        "kmeans_best_view" or "spectral_best_view" runs on each view.
    datasets: names in conf/dataset, or paths of your own files.
    overrides: settings for every cell, such as "device=cpu". config_dir: has your own YAML.
    grids: like `methods`. Each is searched for its best ACC, which takes the true labels.

    A setting with several values, as in "alpha=0.1,1", makes a cell for each.
    """
    search = [f"hydra.searchpath=['file://{Path(config_dir).resolve()}']"] if config_dir else []
    entries = [(entry, False) for entry in methods] + [(entry, True) for entry in grids]
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        # All are composed first, so that a misspelt name shows before any work is done.
        configs = [
            config
            for dataset in datasets
            for entry, is_grid in entries
            for config in plan.configs(
                entry, os.fspath(dataset), [f"runs={runs}", *overrides], search, is_grid
            )
        ]
    sources = {config["method"].get("_target_"): config["method"] for config in configs}
    sources = {target: _source(method) for target, method in sources.items()}

    cells, contents = {}, cache(_contents)
    for number, config in enumerate(configs, 1):
        # The name has a digest of the settings, data and code, so no other result is taken.
        key, data = key_of(config), contents(json.dumps(config["dataset"]))
        fitting = {name: value for name, value in config.items() if name not in REPORT_SETTINGS}
        described = json.dumps(
            [fitting, data, sources[config["method"].get("_target_")]], sort_keys=True
        )
        digest = hashlib.sha256(described.encode()).hexdigest()[:10]
        name = re.sub(r"\W+", "_", f"{key.method} {key.dataset}")[:60]
        cell = Path(folder) / "cells" / f"{name}-{digest}"
        if (cell / "results.json").exists():
            outcome = "done before"
            with contextlib.suppress(OSError):
                os.utime(cell / "results.json")  # of several versions, the latest is gathered
        else:
            outcome = _run_cell(config, cell)
        print(f"[{number}/{len(configs)}] {key}: {outcome}", flush=True)
        cells[key] = gather([cell]).get(key, Cell())
    return Report(cells)


def _source(method: dict[str, Any]) -> str:
    """A class that cannot be imported gets no digest. Its cells will then fail, and say why."""
    try:
        reload_if_edited(kind := method_class(method))
        return source_digest(kind)
    except InputError:
        return ""


def _contents(dataset: str) -> str:
    try:
        with contextlib.redirect_stdout(None), warnings.catch_warnings(action="ignore"):
            return data_digest(load_data(json.loads(dataset)))
    except InputError:  # its cells will then fail, and say why
        return ""


def _run_cell(config: dict[str, Any], folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.redirect_stdout(None), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = run_experiment(config | {"verbose": False})
        if not results.metrics():
            raise InputError("there are no true labels to score against")
        results.save(folder)
    except Exception as error:  # whatever it is, the other cells go on
        (folder / "error.txt").write_text(traceback.format_exc(), encoding="utf-8")
        return f"FAILED: {error}"
    (folder / "error.txt").unlink(missing_ok=True)
    said = "".join(f". {message}" for message in {str(each.message) for each in caught})
    return f"ACC {100 * results.metrics()['acc']['mean']:.1f}{said}"
