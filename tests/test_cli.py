"""The command line and its configs."""

import inspect
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import hydra
import numpy as np
import pytest
from omegaconf import OmegaConf

from torch_mvc import DWMVC, DiMCLES, InputError
from torch_mvc.cli import CONF
from torch_mvc.datasets import dataset_names, load_dataset, make_synthetic
from torch_mvc.datasets.registry import benchmarks
from torch_mvc.experiment import run_experiment
from torch_mvc.metrics import METRICS, evaluate

ROOT = Path(__file__).parents[1]
SMALL = ["dataset=synthetic", "dataset.n_samples=100", "dataset.n_features=20"]


def python(folder, *arguments, **environment):
    command, env = [sys.executable, *arguments], os.environ | environment
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")


def compose(*overrides):
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return OmegaConf.to_container(hydra.compose("config", list(overrides)), resolve=True)


def defaults(function):
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def test_orl_from_the_command_line(tmp_path, device):
    arguments = "method=dimcles", "dataset=orl", f"device={device}", "runs=3", "seed=4"
    result = python(tmp_path, ROOT / "train.py", *arguments)
    assert (result.returncode, result.stderr) == (0, "")

    (path,) = tmp_path.glob("outputs/*/*/results.json")
    record = json.loads(path.read_text())
    assert record["metrics"]["acc"]["mean"] > 0.78
    assert [run["seed"] for run in record["runs"]] == [4, 5, 6]
    assert record["device"].startswith(device.type)
    assert record["config"]["method"]["alpha"] == 0.8
    lines = [line.split() for line in result.stdout.splitlines()]
    for key, name in METRICS.items():
        scores = [run["scores"][key] for run in record["runs"]]
        mean, std = np.mean(scores), np.std(scores)
        assert record["metrics"][key] == {"mean": mean, "std": std}
        assert [name, f"{100 * mean:.2f}", "±", f"{100 * std:.2f}"] in lines

    table = np.genfromtxt(path.with_name("labels.csv"), delimiter=",", names=True)
    np.testing.assert_array_equal(table["sample"], np.arange(400))
    assert evaluate(load_dataset("orl").labels, table["label"]) == record["runs"][0]["scores"]


def test_a_multirun_keeps_each_jobs_files(tmp_path):
    result = python(
        tmp_path, ROOT / "train.py", "-m", "method=dimcles,mcles", "preset=tuned", *SMALL
    )
    records = [json.loads(p.read_text()) for p in sorted(tmp_path.glob("multirun/**/results.json"))]
    targets = [record["config"]["method"]["_target_"] for record in records]
    assert targets == ["torch_mvc.DiMCLES", "torch_mvc.MCLES"]
    assert result.stdout.count("the defaults apply") == 2


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("device=cuda", "no CUDA GPU"),
        ("method=pca", "Could not find 'method/pca'"),
        ("dataset=mnist", "Could not find 'dataset/mnist'"),
        ("n_clusters=401", "more than the 400 samples"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(tmp_path, argument, message):
    result = python(tmp_path, ROOT / "train.py", argument, CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.glob("**/results.json"))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("runs=0", "runs must be"),
        ("seed=-1", "seed must be"),
        ("+method.lam=1", "no parameter 'lam'"),
        ("+method.random_state=1", "Use seed="),
    ],
)
def test_bad_settings_are_named(override, message):
    with pytest.raises(InputError, match=message):
        run_experiment(compose(*SMALL, override))


def test_settings_reach_the_estimator():
    config = compose(*SMALL, "n_clusters=7", "method.beta=0.1", "dtype=float64", "seed=3")
    (run,) = run_experiment(config).runs
    model = DiMCLES(7, beta=0.1, dtype="float64", random_state=3)
    model.fit(make_synthetic(n_samples=100, n_features=20).views)
    assert run.objective == model.objective_
    np.testing.assert_array_equal(run.labels, model.labels_)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("ib", {"view": 0}),
        ("ib_concat", {"view": "concatenated"}),
        ("mfib", {"view_weights": "equal"}),
    ],
)
def test_special_cases_of_dwmvc(method, options):
    (run,) = run_experiment(compose(*SMALL, f"method={method}")).runs
    model = DWMVC(20, similarity_weight=0, random_state=0, **options)
    assert run.objective == model.fit(make_synthetic(n_samples=100, n_features=20).views).objective_


def test_results_are_strict_json(tmp_path):
    run_experiment(compose(*SMALL, "method=dwmvc")).save(tmp_path)
    record = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert float(record["config"]["method"]["gamma"]) == np.inf


@pytest.mark.parametrize("method", ["dimcles", "mcles", "dwmvc", "subspace_fusion"])
def test_method_configs_hold_the_librarys_defaults(method):
    config = compose(f"method={method}")
    parameters = config["method"]
    expected = defaults(hydra.utils.get_class(parameters.pop("_target_")))
    for name in ("n_clusters", "random_state"):
        del expected[name]
    assert parameters | {name: config[name] for name in ("device", "dtype", "verbose")} == expected
    assert not config["tuned_on_labels"]


def test_every_dataset_has_a_config_with_the_librarys_defaults():
    configs = {path.stem: dict(OmegaConf.load(path)) for path in CONF.glob("dataset/*.yaml")}
    assert sorted(configs) == dataset_names()
    assert configs["synthetic"] == {"name": "synthetic"} | defaults(make_synthetic)
    for name, benchmark in benchmarks().items():
        assert configs[name] == {"name": name, "views": benchmark.default_views}


@pytest.mark.parametrize("path", sorted(CONF.glob("preset/tuned/*")), ids=lambda path: path.stem)
def test_a_preset_applies_and_yields_to_the_command_line(path):
    (dataset,) = (name for name in dataset_names() if path.stem.endswith(f"_{name}"))
    method = path.stem.removesuffix(f"_{dataset}")
    choices = f"method={method}", f"dataset={dataset}"
    plain, tuned = compose(*choices), compose(*choices, "preset=tuned", "method.alpha=123")
    assert tuned["tuned_on_labels"]
    assert tuned["method"] == plain["method"] | dict(OmegaConf.load(path).method) | {"alpha": 123}
    assert tuned["method"].keys() == plain["method"].keys()


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    python(ROOT, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path).check_returncode()
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = """
from importlib.metadata import entry_points
import torch_mvc.cli
print(torch_mvc.cli.CONF)
entry_points(group="console_scripts")["torch-mvc"].load()()
"""
    result = python(tmp_path, "-c", code, "method=dimcles", "dataset=orl", "preset=tuned")
    assert result.stdout.startswith(str(tmp_path / "torch_mvc" / "conf"))
    assert "tuned on the true labels" in result.stdout
    (path,) = tmp_path.glob("outputs/*/*/results.json")
    assert json.loads(path.read_text())["metrics"]["acc"]["mean"] > 0.75
