"""What `report=true` writes."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.app.test_cli import compose
from tests.helpers import ROOT
from tests.processes import forked
from torch_mvc import InputError, explain
from torch_mvc.app import findings
from torch_mvc.app.experiment import run_experiment
from torch_mvc.app.folder import check_folder, has_report, set_aside
from torch_mvc.app.page import render_page
from torch_mvc.app.report import REPORT_FILES

LABELS = np.arange(90) % 3
GENES = ["=1+1", "SEPT2", "<b>x</b> $\\y$"]
FILES = "dataset=file", "dataset.path=[genes.csv,clinical.csv]", "n_clusters=3"


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, ids = np.random.default_rng(0), pd.Index([f"s{i}" for i in range(90)], name="id")
    genes = pd.DataFrame(9 * np.eye(3)[LABELS] + rng.normal(size=(90, 3)), ids, GENES)
    columns = {"time": rng.exponential(5.0**LABELS), "event": rng.choice(["dead", "alive"], 90)}
    columns |= {"plate": np.where(LABELS == 0, "<i>A", "B"), "@age": rng.random(90)}
    clinical = pd.DataFrame(columns, ids)
    genes.to_csv("genes.csv")
    clinical[::-1].to_csv("clinical.csv")
    return genes, clinical


def test_from_files_to_a_report(cohort, tmp_path):
    result = forked(tmp_path, ROOT / "train.py", *FILES, "report=true", "hydra.run.dir=out")
    assert (result.returncode, result.stderr) == (0, "")
    assert "Caution, plate: The clusters follow this batch column" in result.stdout
    out, (genes, clinical) = tmp_path / "out", cohort
    assert all((out / name).is_file() for name in REPORT_FILES)

    markers = pd.read_csv(out / "markers.csv")
    assert markers.feature[::3].tolist() == ["'=1+1", "'SEPT2", GENES[2]]
    np.testing.assert_allclose(markers.auc, explain.markers(genes, LABELS).auc)
    found = pd.read_csv(out / "associations.csv")
    assert found.column.tolist() == ["plate", "time", "'@age"]
    expected = explain.associations(LABELS, clinical, ("time", "event"))
    np.testing.assert_allclose(found.q_value, expected.q_value)

    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt; $\\y$ (1.00)" in page
    assert "&lt;i&gt;A" in page
    assert not re.search("<(b|i|script|link)\\b", page)
    assert re.findall(r'(?:src|href)="([^,]*)', page) == ["data:image/png;base64"] * 3

    assert has_report(out)  # so a later run moves the report away from its new labels
    set_aside(out, ["labels.csv", "results.json"], None, had_report=True)
    assert {path.name for path in out.glob("earlier-*/*")} == set(REPORT_FILES)


@pytest.mark.parametrize(
    ("settings", "texts"),
    [
        (["n_clusters=[2,3,4]", "batch=false"], ["Stability", "Median confidence"]),
        (["method=kmeans"], ["by KMeans", "set beforehand", "Caution, plate"]),
        (["n_clusters=1"], ["No markers: The samples are all in one cluster"]),
    ],
)
def test_the_page_has_what_applies(settings, texts, device, monkeypatch):
    monkeypatch.setattr("torch_mvc.app.page._image", lambda figure: {"base64": "", "width": 1})
    results = run_experiment(compose(*FILES, "report=true", f"device={device}", *settings))
    found = findings.find(results)
    page = render_page(results, found)
    assert [text for text in texts if text not in page] == []
    assert ("Caution" in page) == ("method=kmeans" in settings)
    assert found.csv_tables()["markers.csv"].columns[3] == "auc"


def test_a_long_table_of_markers_is_cut(monkeypatch):
    monkeypatch.setattr(findings, "MAX_CSV_ROWS", 8)
    monkeypatch.setattr(findings, "CSV_MARKERS", 1)
    found = findings.find(run_experiment(compose(*FILES, "report=true", "survival=false")))
    assert found.csv_tables()["markers.csv"].feature.tolist() == GENES
    assert "survival" not in found.figures


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["survival=[time,event]"], "Give report=true too"),
        (["report=true", "survival=[days,event]"], "no column 'days'"),
        (["report=true", "batch=lane"], "no column 'lane'"),
        (["report=true", "batch=plate", "dataset.path=genes.csv"], "has no annotations"),
        (["report=html"], "report must be"),
    ],
)
def test_bad_settings_are_refused_before_the_fit(settings, message):
    with pytest.raises(InputError, match=message):
        run_experiment(compose(*FILES, *settings))


def test_a_users_markers_are_never_replaced(tmp_path):
    (tmp_path / "markers.csv").write_text("mine")
    check_folder(tmp_path, compose(*FILES))
    set_aside(tmp_path, [], None, has_report(tmp_path))
    with pytest.raises(InputError, match=r"markers\.csv is not from an earlier run"):
        check_folder(tmp_path, compose(*FILES, "report=true"))
    assert (tmp_path / "markers.csv").read_text() == "mine"


def test_the_clusters_of_acc_differ_in_survival():
    path = Path(os.environ.get("TORCH_MVC_OMICS", "")) / "acc"
    if not path.is_dir():
        pytest.skip("needs acc in TORCH_MVC_OMICS")
    options = f"dataset.path={path}", "dataset.id_pattern=TCGA-..-....", "dataset.labels=COC"
    found = findings.find(run_experiment(compose("dataset=file", *options, "report=true")))
    (row,) = found.associations.query("test == 'log-rank'").itertuples()
    assert row.n == 92
    assert row.p_value < 0.01
