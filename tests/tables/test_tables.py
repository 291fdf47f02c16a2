"""Studies, sweeps and the tables that they make."""

import csv
import json
from unittest import mock

import numpy as np
import pytest

from tests.helpers import ROOT, python, slow
from tests.processes import forked
from torch_mvc import InputError
from torch_mvc.app import cli
from torch_mvc.baselines import KMeans
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate
from torch_mvc.tables import Report, run_study, study
from torch_mvc.tables.cells import Cell, Key
from torch_mvc.tables.formats import Table

SMALL = ["dataset.n_samples=100", "dataset.n_features=20", "dataset.n_clusters=5"]


def rows_of(report):
    return list(csv.DictReader(report.csv().splitlines()))


def cell(*accuracies):
    names = "acc", "nmi", "purity", "ri", "ari", "f_score"
    return Cell({seed: dict.fromkeys(names, value) for seed, value in enumerate(accuracies)})


def test_a_study_reports_what_the_estimators_score(tmp_path):
    report = run_study(
        ["kmeans", "kmeans_best_view"], ["synthetic"], tmp_path, 2, [*SMALL, "shuffle=false"]
    )
    data = make_synthetic(100, 5, n_features=20)

    def accuracies(view):
        fits = (KMeans(5, view=view, random_state=seed).fit(data.views) for seed in range(2))
        return [100 * evaluate(data.labels, fit.labels_)["acc"] for fit in fits]

    joined, best = accuracies("concatenated"), max(map(accuracies, range(3)), key=np.mean)
    table = report.tables(["acc"])[0]
    assert [row[:2] for row in table.rows] == [
        ["kmeans", f"{np.mean(joined):.1f} ± {np.std(joined):.1f}"],
        ["kmeans (view=best*)", f"{np.mean(best):.1f} ± {np.std(best):.1f}"],
    ]
    assert table.caption.endswith("over 2 seeds. * The view was chosen with the true labels.")
    assert Report.from_folders(tmp_path).cells == report.cells


def test_a_study_outlives_failures_and_resumes(tmp_path, monkeypatch):
    real = study.run_experiment

    def run(failures):
        def experiment(config):
            if failure := failures.get(config["overrides"][0]):
                raise failure
            return real(config)

        monkeypatch.setattr(study, "run_experiment", spy := mock.Mock(side_effect=experiment))
        return run_study(["kmeans", "rmkmc", "spectral"], ["synthetic"], tmp_path, 1, SMALL), spy

    with pytest.raises(KeyboardInterrupt):
        run({"method=rmkmc": KeyboardInterrupt()})
    report, spy = run({"method=rmkmc": RuntimeError("out of memory")})
    assert ([key.method for key in report.failed], spy.call_count) == (["rmkmc"], 2)
    assert "| rmkmc | failed | – |" in report.markdown()
    report, spy = run({})
    assert (report.failed, spy.call_count, list(tmp_path.rglob("error.txt"))) == ([], 1, [])


def test_a_misspelt_name_stops_before_any_work(tmp_path):
    with pytest.raises(InputError, match="Could not find 'method/kmean'"):
        run_study(["kmeans", "kmean"], ["orl"], tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_papers_figures_stand_beside_ours():
    report = Report(
        {
            Key("dimcles", (), "orl", False): cell(0.80, 0.82),
            Key("dimcles", (), "orl", True): cell(0.75),
            Key("dwmvc", (), "reuters", False): cell(0.5),
            Key("dwmvc", (("method.n_init", "1"),), "reuters", False): cell(0.4),
        }
    )
    assert report.tables(["acc"])[-1].rows == [
        ["dimcles", "orl †", "81.0 ± 1.0 (+3.5)", "75.0 (−2.5)", "77.5"],
        ["dwmvc", "reuters", "50.0 (−2.8)", "–", "52.8"],
    ]
    first = rows_of(report)[0]
    assert list(first.values())[2:11] == [
        "acc",
        "81.00",
        "1.00",
        "2",
        "75.00",
        "0.00",
        "1",
        "77.5",
        "True",
    ]


def test_names_stay_text():
    table = Table("50% <b>", ["a|b", "x_y"], [["*$1* & _z_\n[\\]", "#{~^}"]], 1)
    assert table.markdown().splitlines()[::2] == [
        r"50% \<b\>",
        r"| a\|b | x_y |",
        r"| \*\$1\* \& \_z\_ \[\\\] | #{\~^} |",
    ]
    escaped = r"{*}\$1{*} \& \_z\_ {[}\textbackslash{}] & \#\{\textasciitilde{}\textasciicircum{}\}"
    assert escaped in table.latex()
    assert rows_of(Report({Key("m", (), "=A1.csv", False): cell(1)}))[0]["dataset"] == "'=A1.csv"


def test_own_files_and_results_without_a_command(tmp_path, planted):
    np.savez(file := tmp_path / "my data, v2.npz", *planted.views, labels=planted.labels)
    ((key, found),) = run_study(["kmeans"], [str(file)], tmp_path / "out", 1).cells.items()
    assert (key.dataset, found.mean("acc")) == (str(file), 100)

    (path,) = tmp_path.rglob("results.json")
    record = json.loads(path.read_text())
    del record["config"]["overrides"]
    path.write_text(json.dumps(record))
    assert "baselines.KMeans (max_iter=300" in Report.from_folders(tmp_path).markdown()


@pytest.mark.parametrize("launcher", ["basic", slow("cores"), slow("submitit_local")])
def test_a_sweep_feeds_a_table(tmp_path, launcher):
    """The job with 0 neighbours fails, and the others go on."""
    sweep = "-m", f"hydra/launcher={launcher}", "method=spectral", "method.n_neighbors=0,5"
    result = python(
        tmp_path,
        ROOT / "train.py",
        *sweep,
        "runs=2",
        "dataset=synthetic",
        *SMALL,
        PYTHONPATH=str(ROOT),
    )
    assert (result.returncode, "method.n_neighbors=0" in result.stderr) == (1, True)
    ((key, found),) = Report.from_folders(tmp_path / "multirun").cells.items()
    assert (key.label, len(found.runs)) == ("spectral (n_neighbors=5)", 2)
    assert found.mean("acc") > 90


def test_the_slurm_config_composes(tmp_path):
    result = forked(tmp_path, ROOT / "train.py", "hydra/launcher=slurm", "--cfg", "hydra")
    assert "SlurmLauncher" in result.stdout
    assert "gpus_per_node: 1" in result.stdout


@pytest.mark.parametrize(("device", "expected"), [("auto", 2), ("cuda:0", 2), ("cpu", -1)])
def test_the_cores_launcher_does_not_crowd_a_gpu(simulated, device, expected):
    assert cli.parallel_jobs(device) == expected


def test_the_command_gathers_a_sweep_and_plots_it(tmp_path):
    for count in (3, 30):
        run_study(
            ["spectral"],
            ["synthetic"],
            tmp_path / "sweep",
            1,
            [*SMALL, f"method.n_neighbors={count}"],
        )
    arguments = "--results", "sweep", "--sensitivity", "method.n_neighbors", "--out", "out"
    result = forked(tmp_path, "-m", "torch_mvc.tables", *arguments, PYTHONPATH=str(ROOT))
    assert "| spectral (n_neighbors=30) |" in result.stdout
    names = {"table.md", "table.tex", "table.csv", "sensitivity.pdf", "sensitivity.png"}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
