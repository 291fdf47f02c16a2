"""The command line and its configs."""

import inspect
import json
import zipfile
from unittest import mock

import hydra
import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

from tests.helpers import ROOT, python
from tests.processes import forked
from torch_mvc import DWMVC, AutoMVC, DiMCLES, InputError
from torch_mvc.app.experiment import CONF, run_experiment
from torch_mvc.datasets import dataset_names, load_dataset, load_views, make_synthetic
from torch_mvc.datasets.registry import benchmarks
from torch_mvc.metrics import METRICS, evaluate
from torch_mvc.output.spreadsheet import as_text

SMALL = ["dataset=synthetic", "dataset.n_samples=100", "dataset.n_features=20"]


def compose(*overrides):
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return OmegaConf.to_container(hydra.compose("config", list(overrides)), resolve=True)


def defaults(function):
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


def test_orl_from_the_command_line(tmp_path, device, real_gpu):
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
    result = forked(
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
    result = forked(tmp_path, ROOT / "train.py", argument, CUDA_VISIBLE_DEVICES="")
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
    config = compose(
        *SMALL, "n_clusters=7", "method.beta=0.1", "dtype=float64", "seed=3", "shuffle=false"
    )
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
    (run,) = run_experiment(compose(*SMALL, f"method={method}", "shuffle=false")).runs
    model = DWMVC(20, similarity_weight=0, random_state=0, **options)
    assert run.objective == model.fit(make_synthetic(n_samples=100, n_features=20).views).objective_


def test_auto_counts_the_clusters_of_a_file_without_labels(tmp_path, planted):
    np.savez(tmp_path / "mine.npz", a=planted.views[0], b=planted.views[1])
    data = "dataset=file", f"dataset.path={tmp_path / 'mine.npz'}"
    results = run_experiment(compose("method=auto", *data, "save_model=true"))
    results.save(tmp_path)
    assert results.model.account_ in results.table()
    assert "4 clusters" in results.table()
    record = json.loads((tmp_path / "results.json").read_text())
    assert (record["n_clusters"], record["account"]) == (4, results.model.account_.splitlines())
    table = pd.read_csv(tmp_path / "labels.csv")
    assert evaluate(planted.labels, table["label"])["acc"] > 0.95
    np.testing.assert_allclose(table["confidence"], results.model.confidence_, atol=1e-4)

    run_experiment(compose(f"model={tmp_path / 'model.npz'}", *data)).save(tmp_path)
    assert pd.read_csv(tmp_path / "labels.csv").equals(table[["sample", "label"]])


def test_auto_prints_each_note_once(tmp_path, planted, capsys):
    unrelated = np.random.default_rng(0).random((120, 3000))
    np.savez(tmp_path / "mine.npz", a=planted.views[0], b=unrelated)
    data = "dataset=file", f"dataset.path={tmp_path / 'mine.npz'}"
    print(run_experiment(compose("method=auto", *data, "n_clusters=4")).table())
    printed = "".join(capsys.readouterr())
    assert printed.count("No two views share") == 1


def test_runs_that_estimate_different_numbers_all_report_theirs(tmp_path, monkeypatch):
    monkeypatch.setattr(AutoMVC, "_given_counts", lambda model: [3 + model.random_state])
    results = run_experiment(compose(*SMALL, "method=auto", "method.methods=[]", "runs=2"))
    results.save(tmp_path)
    record = json.loads((tmp_path / "results.json").read_text())
    assert [run["n_clusters"] for run in record["runs"]] == [3, 4]
    assert "3 or 4 clusters" in results.table()


def test_results_are_strict_json(tmp_path):
    run_experiment(compose(*SMALL, "method=dwmvc")).save(tmp_path)
    record = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert float(record["config"]["method"]["gamma"]) == np.inf


@pytest.mark.parametrize(
    "method",
    [
        *("dimcles", "mcles", "dwmvc", "subspace_fusion", "kmeans", "spectral"),
        *("coreg", "cotrain", "rmkmc", "mlan", "swmc", "auto"),
    ],
)
def test_method_configs_hold_the_librarys_defaults(method):
    config = compose(f"method={method}")
    parameters = config["method"]
    expected = defaults(hydra.utils.get_class(parameters.pop("_target_")))
    for name in ("n_clusters", "random_state"):
        del expected[name]
    expected = json.loads(json.dumps(expected))  # YAML has lists for tuples
    assert parameters | {name: config[name] for name in ("device", "dtype", "verbose")} == expected
    assert not config["tuned_on_labels"]


def test_every_dataset_has_a_config_with_the_librarys_defaults():
    configs = {path.stem: dict(OmegaConf.load(path)) for path in CONF.glob("dataset/*.yaml")}
    assert sorted(configs) == sorted([*dataset_names(), "file"])
    expected = defaults(load_views) | {"name": "file", "path": None}
    assert dict(configs["file"]["dataset"]) | {"verbose": True} == expected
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


@pytest.fixture
def tables(tmp_path, planted):
    """Two views with ids: 90 samples to fit, and 30 new ones of which the last lacks a view."""
    ids = ["=1+1", "007", "Zoë", 'a,"b"', *(f"s{i}" for i in range(116))]
    for v, view in enumerate(planted.views[:2]):
        frame = pd.DataFrame(view, ids).add_prefix("f").rename_axis("id")
        for name, rows in (("old", slice(90)), ("new", slice(90, 120 - v))):
            (tmp_path / name).mkdir(exist_ok=True)
            frame[rows][:: 1 - 2 * v].to_csv(tmp_path / name / f"view{v}.csv")
    return ids


def test_own_files_then_a_saved_model_on_new_ones(tmp_path, planted, tables):
    def run(folder, *arguments):
        own = "dataset=file", f"dataset.path={folder}", f"hydra.run.dir=out/{folder}"
        return forked(tmp_path, ROOT / "train.py", *own, *arguments)

    result = run("old", "method=subspace_fusion", "n_clusters=4", "save_model=true")
    assert result.stdout.startswith("old: 90 samples, no labels; views view0 (30), view1 (30)")
    assert "missing for 1 samples" in run("new", "model=out/old/model.npz").stdout
    found = pd.concat(
        pd.read_csv(tmp_path / "out" / name / "labels.csv") for name in ("old", "new")
    )
    assert found["id"].tolist() == ["'=1+1", "'007", *tables[2:]]
    assert evaluate(planted.labels, found["label"])["acc"] > 0.97

    before = {path: path.read_bytes() for path in (tmp_path / "out" / "old").glob("[!.]*.*[vnz]")}
    assert "Give n_clusters=" in run("old", "method=dimcles").stderr
    assert len(before) == 3
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_saved_model_notices_other_columns(tmp_path, tables):
    own = "dataset=file", f"dataset.path={tmp_path / 'old'}"
    run_experiment(compose(*own, "n_clusters=4", "save_model=true")).save(tmp_path)
    file = tmp_path / "old" / "view1.csv"
    pd.read_csv(file, dtype=str).iloc[:, ::-1].to_csv(file, index=False)
    with pytest.raises(InputError, match="View view1 has the column 'f29' where the fit had 'f0'"):
        run_experiment(compose(*own, f"model={tmp_path / 'model.npz'}"))


def test_no_file_is_replaced_until_all_are_written(tmp_path, monkeypatch):
    run_experiment(compose(*SMALL)).save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    results = run_experiment(compose(*SMALL, "n_clusters=3", "save_model=true"))
    monkeypatch.setattr(np, "savez", mock.Mock(side_effect=OSError(28, "No space left on device")))
    with pytest.raises(InputError, match="No space left"):
        results.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_jobs_that_share_a_folder_do_not_overwrite_each_other(tmp_path):
    folders = "hydra.sweep.dir=sweep", "hydra.sweep.subdir=all"
    result = forked(tmp_path, ROOT / "train.py", "-m", "n_clusters=3,4", *folders, *SMALL)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "belongs to another job" in result.stderr
    assert json.loads((tmp_path / "sweep/all/results.json").read_text())["n_clusters"] == 3


@pytest.mark.parametrize(
    "cell",
    [
        "=A1",
        "+1",
        "-x",
        "@a",
        " =1",
        "'a",
        "007",
        "1e5",
        "1.50",
        "3/4",
        "SEPT2",
        "1-Mar",
        "TRUE",
        "1" * 16,
    ],
)
def test_what_a_spreadsheet_would_change_is_marked_as_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["0", "1234", "P001", "a=b", "Maria", "cats/2.png", "Zoë"])
def test_other_text_stays_as_it_is(cell):
    assert as_text(cell) == cell


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    python(ROOT, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path).check_returncode()
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    code = """
from importlib.metadata import entry_points
import torch_mvc.app.cli
print(torch_mvc.app.cli.CONF)
entry_points(group="console_scripts")["torch-mvc"].load()()
"""
    result = python(tmp_path, "-c", code, "method=dimcles", "dataset=orl", "preset=tuned")
    assert result.stdout.startswith(str(tmp_path / "torch_mvc" / "conf"))
    assert "tuned on the true labels" in result.stdout
    (path,) = tmp_path.glob("outputs/*/*/results.json")
    assert json.loads(path.read_text())["metrics"]["acc"]["mean"] > 0.75
