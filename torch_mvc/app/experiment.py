"""From a config to fits, or a saved model's predictions, and their scores."""

import inspect
import sys
from pathlib import Path
from typing import Any

import torch

from torch_mvc.app.conditions import Conditions
from torch_mvc.app.figures import chosen_figures
from torch_mvc.app.method import Outside, build_method, name_of
from torch_mvc.app.report import check_report
from torch_mvc.app.results import Results, Run
from torch_mvc.app.trial import fit, prepare
from torch_mvc.datasets import Dataset, load_dataset, load_views
from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.methods.auto import AutoMVC
from torch_mvc.methods.base.devices import choose_device
from torch_mvc.methods.base.loading import load
from torch_mvc.metrics import evaluate
from torch_mvc.output.progress import progress
from torch_mvc.output.usage import Usage, measuring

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
    conditions = Conditions.from_config(config)
    if config["model"] is not None:
        return _predict(config, device)
    model = build_method(config["method"])
    if config["save_model"] and isinstance(model, Outside):
        raise InputError(f"save_model takes only this library's methods, not {name_of(model)}.")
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
    seeds = range(config["seed"], config["seed"] + config["runs"])
    for seed in progress(seeds, "runs", config["verbose"] and len(seeds) > 1):
        trial = prepare(data, conditions, model, seed)
        fitted, usage = fit(model, trial, seed, device)
        if not runs:
            first = fitted
        runs.append(_run(fitted.model, data, seed, fitted.labels, usage, trial.is_filled))
    return Results(first.model, data, device, config, runs, first.rows)


def _predict(config: dict[str, Any], device: torch.device) -> Results:
    if config["runs"] > 1 or config["n_clusters"] is not None or config["tuned_on_labels"]:
        raise InputError(
            "A saved model is not fitted again. Leave out runs, n_clusters and preset."
        )
    if Conditions.from_config(config).are_harsh:
        raise InputError("missing_rate and noise apply to a fit, and a saved model is not fitted.")
    model, data = load(str(config["model"]), device), load_data(config["dataset"])
    print(data.summary(), flush=True)
    check_report(config, data)
    # New files may have other names than those of the fit, and then go by their order.
    views: Any = data.named_views()
    if set(data.view_names) <= set(model.view_names_ or []):
        views = dict(zip(data.view_names, views, strict=True))
    with measuring(device) as usage:
        labels = model.predict(views)
    run = _run(model, data, model.random_state, labels, usage)
    # The config's method took no part, so the record leaves it out.
    return Results(model, data, device, config | {"method": None}, [run])


def _run(
    model: Any, data: Dataset, seed: int, labels: Any, usage: Usage, is_filled: bool = False
) -> Run:
    scores = {} if data.labels is None else evaluate(data.labels, labels)
    outcome = model.objective_, model.converged_, model.n_clusters_
    return Run(seed, labels, scores, usage.seconds, *outcome, usage.peak_bytes, is_filled)


def load_data(config: dict[str, Any]) -> Dataset:
    options = dict(config)
    if options["name"] != "file":
        return load_dataset(**options)
    del options["name"]
    if unknown := options.keys() - inspect.signature(load_views).parameters.keys():
        raise InputError(f"Dataset 'file' has no option {min(unknown)!r}.")
    options["verbose"] = False
    return load_views(**options)
