"""Methods × datasets × seeds, a cell at a time, so that an interrupted study can go on."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.errors import HydraException
from omegaconf import OmegaConf

from torch_mvc.app.experiment import CONF, load_data, run_experiment
from torch_mvc.app.folder import input_paths
from torch_mvc.app.report import REPORT_SETTINGS
from torch_mvc.errors import InputError
from torch_mvc.tables.cells import Cell, gather, key_of
from torch_mvc.tables.report import Report

BEST_VIEW = "_best_view"


def run_study(
    methods: Sequence[str],
    datasets: Sequence[str],
    folder: str | os.PathLike[str],
    runs: int = 5,
    overrides: Sequence[str] = (),
    config_dir: str | os.PathLike[str] | None = None,
) -> Report:
    """Run every cell that `folder` does not have yet, with default and with any tuned parameters.

    methods: names in conf/method. "kmeans_best_view" or "spectral_best_view" runs on each view.
    datasets: names in conf/dataset, or paths of your own files.
    overrides: settings for every cell, such as "device=cpu". config_dir: has your own YAML.
    """
    search = [f"hydra.searchpath=['file://{Path(config_dir).resolve()}']"] if config_dir else []
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        # All are composed first, so that a misspelt name shows before any work is done.
        pairs = itertools.product(datasets, methods)
        shared = [f"runs={runs}", *overrides]
        configs = [c for d, m in pairs for c in _configs(m, d, shared, search)]

    cells, contents = {}, {}
    for number, config in enumerate(configs, 1):
        key = key_of(config["overrides"], config["tuned_on_labels"])
        # The name holds a digest of the settings and data, so no other result is taken or replaced.
        dataset = json.dumps(config["dataset"])
        if dataset not in contents:
            contents[dataset] = _contents(config["dataset"])
        fitting = {name: value for name, value in config.items() if name not in REPORT_SETTINGS}
        described = json.dumps(fitting, sort_keys=True) + contents[dataset]
        digest = hashlib.sha256(described.encode()).hexdigest()[:10]
        name = re.sub(r"\W+", "_", f"{key.method} {key.dataset}")[:60]
        cell = Path(folder) / "cells" / f"{name}-{digest}"
        outcome = "done before" if (cell / "results.json").exists() else _run_cell(config, cell)
        print(
            f"[{number}/{len(configs)}] {key}: {outcome}",
            flush=True,
        )
        cells[key] = gather([cell]).get(key, Cell())
    return Report(cells)


def _contents(dataset: dict[str, Any]) -> str:
    """A digest of each of the user's files."""
    digests = []
    with contextlib.suppress(InputError, OSError):  # its cells will then fail, and say why
        for path in filter(Path.is_file, input_paths(dataset)):
            with path.open("rb") as file:
                digests.append(path.name + hashlib.file_digest(file, "sha256").hexdigest())
    return "".join(digests)


def _configs(
    method: str, dataset: str, shared: list[str], search: list[str]
) -> Iterator[dict[str, Any]]:
    choices = [f"method={method.removesuffix(BEST_VIEW)}", f"dataset={dataset}"]
    if not re.fullmatch(r"\w+", dataset):
        choices[1:] = "dataset=file", f"dataset.path={json.dumps(dataset, ensure_ascii=False)}"

    def compose(*more: str) -> dict[str, Any]:
        overrides = [*choices, *shared, *more]
        try:
            config = OmegaConf.to_container(
                hydra.compose("config", overrides + search), resolve=True
            )
        except HydraException as error:
            raise InputError(str(error).partition("\n\nConfig search path")[0]) from error
        return cast(dict[str, Any], config) | {"overrides": overrides}

    if not method.endswith(BEST_VIEW):
        yield compose()
        if (tuned := compose("preset=tuned"))["tuned_on_labels"]:
            yield tuned
        return
    n_views = 1
    with contextlib.suppress(InputError):  # its one cell will then fail, and say why
        n_views = len(load_data(compose()["dataset"]).views)
    yield from (compose(f"method.view={view}") for view in range(n_views))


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
