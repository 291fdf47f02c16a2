"""The Python examples in the README and docs/, and the notebooks, run."""

import json
import os
import re
import shlex

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from tests.helpers import ROOT
from tests.processes import forked
from torch_mvc.datasets import make_synthetic

EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    if not code.startswith("# ")  # a file of the user's, which has its own test
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example_prints_its_scores(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert "acc" in capsys.readouterr().out


def save_users_files(page_name, folder):
    page = (ROOT / "docs" / page_name).read_text(encoding="utf-8")
    for name, content in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return page


@pytest.mark.slow
def test_from_a_method_to_a_paper(tmp_path):
    for page in ("adding-a-method.md", "paper.md"):
        save_users_files(page, tmp_path)
    for seed in range(2):
        data = make_synthetic(60, 3, n_features=20, noise=0.8, seed=seed)
        np.savez(tmp_path / f"data{seed}.npz", *data.views, labels=data.labels)
    result = forked(tmp_path, "experiments.py", "data0.npz", "data1.npz", PYTHONPATH=str(ROOT))
    assert (result.returncode, "FAILED" in result.stdout) == (0, False), result.stderr
    drawn = {path.stem for path in tmp_path.glob("paper/*.pdf")}
    assert drawn == {"parameters", "missing_rate", "convergence"}
    latex = (tmp_path / "paper/comparison/table.tex").read_text()
    page = (ROOT / "docs" / "paper.md").read_text(encoding="utf-8")
    assert all(rf"\label{{{label}}}" in latex for label in re.findall(r"\\ref\{(.*?)\}", page))
    scores = pd.read_csv(tmp_path / "paper/comparison/table.csv").query("metric == 'acc'")
    assert scores.default_mean.min() > 85


def test_adding_a_method(tmp_path):
    page = save_users_files("adding-a-method.md", tmp_path)
    programs = {"torch-mvc": [ROOT / "train.py"], "torch-mvc-table": ["-m", "torch_mvc.tables"]}
    for command in re.findall(r"^PYTHONPATH=\. (.*)", page, re.MULTILINE):
        program, *arguments = shlex.split(command)
        result = forked(tmp_path, *programs[program], *arguments, PYTHONPATH=f".{os.pathsep}{ROOT}")
        assert result.returncode == 0, result.stderr
    (path,) = tmp_path.glob("outputs/2*/*/results.json")
    assert json.loads(path.read_text())["metrics"]["acc"]["mean"] > 0.7
    assert "| mean_graph |" in (tmp_path / "outputs/table/table.md").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_from_a_fresh_kernel(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert any("image/png" in each for each in shown)
