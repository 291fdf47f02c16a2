"""From a config to fits, or a saved model's predictions, and their scores."""

import copy
import inspect
import sys
import time
from pathlib import Path
from typing import Any

import torch
from hydra.utils import get_class

from torch_mvc.app.figures import chosen_figures
from torch_mvc.app.report import check_report
from torch_mvc.app.results import Results, Run
from torch_mvc.datasets import Dataset, load_dataset, load_views
from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.methods.auto import AutoMVC
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.devices import choose_device
from torch_mvc.methods.base.loading import load
from torch_mvc.metrics import evaluate
from torch_mvc.output.progress import progress

# A wheel carries conf/ inside the package; a checkout has it beside the package.
PACKAGE = Path(__file__).resolve().parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


def run_experiment(config: dict[str, Any]) -> Results:
    """Fit the method once per seed. `config` has the layout of conf/config.yaml."""
    check_integer("runs", config["runs"])
    check_integer("seed", config["seed"], minimum=0)
    check_choice("save_model", config["save_model"], False, True)
    chosen_figures(config["plots"])
    device, notes = choose_device(config["device"])
    for note in notes:
        print(note, file=sys.stderr)
    if config["model"] is not None:
        return _predict(config, device)
    model = _build_method(config["method"])
    data = load_data(config["dataset"])
    print(data.summary(), flush=True)
    check_report(config, data)
    n_clusters = data.n_classes if config["n_clusters"] is None else config["n_clusters"]
    if n_clusters is None and isinstance(model, AutoMVC):
        n_clusters = "auto"
    if n_clusters is None:
        raise InputError(
            f"{data.name} has no labels to count the classes in. "
            "Give n_clusters=..., or let method=auto estimate it."
        )
    model.set_params(
        n_clusters=n_clusters, device=device, dtype=config["dtype"], verbose=config["verbose"]
    )

    runs: list[Run] = []
    views = dict(zip(data.view_names, data.named_views(), strict=True))
    seeds = range(config["seed"], config["seed"] + config["runs"])
    for seed in progress(seeds, "runs", config["verbose"] and len(seeds) > 1):
        start = time.perf_counter()
        labels = model.set_params(random_state=seed).fit_predict(views)
        seconds = time.perf_counter() - start
        if not runs:
            first = copy.copy(model)
        runs.append(_run(model, data, labels, seconds))
    return Results(first, data, device, config, runs)


def _predict(config: dict[str, Any], device: torch.device) -> Results:
    if config["runs"] > 1 or config["n_clusters"] is not None or config["tuned_on_labels"]:
        raise InputError(
            "A saved model is not fitted again. Leave out runs, n_clusters and preset."
        )
    model, data = load(str(config["model"]), device), load_data(config["dataset"])
    print(data.summary(), flush=True)
    check_report(config, data)
    start = time.perf_counter()
    # New files may have other names than those of the fit, and then go by their order.
    views: Any = data.named_views()
    if set(data.view_names) <= set(model.view_names_ or []):
        views = dict(zip(data.view_names, views, strict=True))
    labels = model.predict(views)
    run = _run(model, data, labels, time.perf_counter() - start)
    # The config's method took no part, so the record leaves it out.
    return Results(model, data, device, config | {"method": None}, [run])


def _run(model: Any, data: Dataset, labels: Any, seconds: float) -> Run:
    scores = {} if data.labels is None else evaluate(data.labels, labels)
    fit = model.objective_, model.converged_, model.n_clusters_
    return Run(model.random_state, labels, scores, seconds, *fit)


def load_data(config: dict[str, Any]) -> Dataset:
    options = dict(config)
    if options["name"] != "file":
        return load_dataset(**options)
    del options["name"]
    if unknown := options.keys() - inspect.signature(load_views).parameters.keys():
        raise InputError(f"Dataset 'file' has no option {min(unknown)!r}.")
    options["verbose"] = False
    return load_views(**options)


def _build_method(config: dict[str, Any]) -> MultiViewClusterer:
    parameters = dict(config)
    method = get_class(parameters.pop("_target_"))
    for name in parameters:
        if name in ("n_clusters", "device", "dtype", "verbose", "random_state"):
            setting = "seed" if name == "random_state" else name
            raise InputError(f"Use {setting}=... rather than method.{name}.")
        if name not in inspect.signature(method).parameters:
            raise InputError(f"{method.__name__} has no parameter {name!r}.")
    return method(**parameters)
