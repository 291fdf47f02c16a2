"""A run's output folder, and the ways in which a run can fail to write it."""

import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.app.test_cli import SMALL, compose
from tests.helpers import ROOT
from tests.processes import forked
from torch_mvc import InputError
from torch_mvc.app.experiment import run_experiment
from torch_mvc.app.folder import check_folder, set_aside
from torch_mvc.tables import run_study

LABELS = np.arange(60) % 3


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = 9 * np.eye(3)[LABELS] + np.random.default_rng(0).normal(size=(60, 3))
    frame = pd.DataFrame(values, pd.Index([f"s{i}" for i in range(60)], name="id"), list("abc"))
    frame.to_csv("view.csv")
    frame[[]].assign(label=LABELS)[5:].to_csv("labels.csv")
    return frame


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["dataset.path=."], "would read these results as data"),
        (["dataset.path=[view.csv,labels.csv]"], "reads labels.csv, and would replace it"),
        (["dataset.path=view.csv", "dataset.labels=labels.csv"], "reads labels.csv"),
        (["dataset.path=view.csv"], "labels.csv is not from an earlier run"),
    ],
)
def test_a_users_file_is_never_replaced(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        check_folder(tmp_path, compose("dataset=file", *settings))


def test_an_earlier_runs_model_and_plots_move_aside(tmp_path):
    own = ROOT / "train.py", "dataset=file", "dataset.path=view.csv", "hydra.run.dir=out"
    forked(tmp_path, *own, "n_clusters=3", "save_model=true", "plots=view_weights")
    model = (tmp_path / "out" / "model.npz").read_bytes()
    set_aside(tmp_path / "out", ["labels.csv"], "out/model.npz")  # a prediction keeps its model
    assert (tmp_path / "out" / "model.npz").exists()
    assert "Moved the earlier model.npz" in forked(tmp_path, *own, "n_clusters=2").stdout
    assert not [*tmp_path.glob("out/*.npz"), *tmp_path.glob("out/*.p*")]
    assert [path.read_bytes() for path in tmp_path.glob("out/earlier-*/model.npz")] == [model]


def test_scores_say_how_many_samples_had_a_label():
    results = run_experiment(compose("dataset=file", "dataset.path=."))
    assert "AutoMVC on" in results.table()
    assert "on the 55 of 60 samples with a label" in results.table()
    assert results.metrics()["acc"]["mean"] == 1


def test_a_table_sees_that_the_data_changed(table):
    def score(labels):
        table.assign(label=labels).to_csv("a.csv")
        (cell,) = run_study(["kmeans"], ["a.csv"], "out", runs=1).cells.values()
        return cell.mean("acc")

    assert score(LABELS) == 100 > 50 > score(np.sort(LABELS))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("hydra.run.dir=view.csv/out", "Error: Cannot use view.csv/out: Not a directory.\n"),
        ("+alpha=0.5", "Error: Nothing reads the setting 'alpha'. For a parameter of the method"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, setting, message):
    result = forked(tmp_path, ROOT / "train.py", *SMALL, setting)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith(message)


def test_ctrl_c_gets_one_line(tmp_path):
    command = (
        sys.executable,
        ROOT / "train.py",
        *SMALL,
        "runs=100000",
        "+tag=x",
        "hydra.run.dir=${tag}",
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def listen():  # a test run in the background would pass on that it ignores the signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(command, preexec_fn=listen, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("Interrupted.\n", 130)
    assert not (tmp_path / "x" / "labels.csv").exists()
