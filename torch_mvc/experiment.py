"""From a config to fits and their scores."""

import inspect
import time
from typing import Any

from hydra.utils import get_class

from torch_mvc.datasets import load_dataset
from torch_mvc.errors import InputError, check_integer
from torch_mvc.inputs import as_device
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.metrics import evaluate
from torch_mvc.progress import progress
from torch_mvc.results import Results, Run


def run_experiment(config: dict[str, Any]) -> Results:
    """Fit the method once per seed. `config` has the layout of conf/config.yaml."""
    check_integer("runs", config["runs"])
    check_integer("seed", config["seed"], minimum=0)
    device = as_device(config["device"])
    model = _build_method(config["method"])
    data = load_dataset(**config["dataset"])
    n_clusters = data.n_classes if config["n_clusters"] is None else config["n_clusters"]
    model.set_params(
        n_clusters=n_clusters, device=device, dtype=config["dtype"], verbose=config["verbose"]
    )

    runs = []
    seeds = range(config["seed"], config["seed"] + config["runs"])
    for seed in progress(seeds, "runs", config["verbose"] and len(seeds) > 1):
        start = time.perf_counter()
        labels = model.set_params(random_state=seed).fit_predict(data.views)
        seconds = time.perf_counter() - start
        scores = {} if data.labels is None else evaluate(data.labels, labels)
        runs.append(Run(seed, labels, scores, seconds, model.objective_, model.converged_))
    return Results(type(model).__name__, repr(data), model.n_clusters, device, config, runs)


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
