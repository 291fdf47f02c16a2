"""What a study may reuse and pool, its settings and grids, and the tables for a paper."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.helpers import ROOT, seeds
from tests.processes import forked
from tests.tables.test_tables import SMALL, cell, rows_of
from torch_mvc import InputError, plots
from torch_mvc.tables import Report, run_study
from torch_mvc.tables.cells import Cell, Key

MINE = """
from sklearn.cluster import KMeans


class Mine(KMeans):
    def fit_predict(self, matrix):
        from {helper} import spoil

        return spoil(super().fit_predict(matrix))
"""


def study(methods, folder, *settings, runs=1, **options):
    return run_study(methods, ["synthetic"], folder, runs, [*SMALL, *settings], **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def accuracy(report):
    (found,) = report.cells.values()
    return found.mean("acc")


def test_a_cell_is_run_again_when_a_file_of_its_method_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path / "own_method.py", MINE.format(helper="own_helper"))
    write(tmp_path / "own_helper.py", "def spoil(labels): return labels * 1")
    write(tmp_path / "conf/method/mine.yaml", "_target_: own_method.Mine\n_input_: concatenated")

    def run():
        return accuracy(study(["mine"], tmp_path / "out", config_dir=tmp_path / "conf"))

    assert run() == run() > 60
    assert capsys.readouterr().out.count("done before") == 1
    write(tmp_path / "own_helper.py", "def spoil(labels): return labels * 0")
    assert run() == 20 == accuracy(Report.from_folders(tmp_path / "out"))
    write(tmp_path / "own_helper.py", "def spoil(labels): return labels * 1")
    assert run() == accuracy(Report.from_folders(tmp_path / "out")) > 60
    for name in ("own_method", "own_helper"):
        del sys.modules[name]


def test_runs_on_other_data_are_not_pooled(tmp_path, planted):
    for runs, labels in ((3, planted.labels), (1, np.sort(planted.labels))):
        np.savez(tmp_path / "a.npz", *planted.views, labels=labels)
        last = run_study(["kmeans"], [tmp_path / "a.npz"], tmp_path / "out", runs)
    assert accuracy(Report.from_folders(tmp_path / "out")) == accuracy(last) < 50


def test_results_of_format_1_are_read_and_stay_apart(tmp_path):
    study(["kmeans"], tmp_path, runs=2)
    (path,) = tmp_path.rglob("results.json")
    record = json.loads(path.read_text())
    del record["fingerprint"]
    for name in ("shuffle", "missing_rate", "noise"):
        del record["config"][name]
    for run in record["runs"]:
        del run["peak_bytes"], run["mean_filled"]
        run["seed"] += 2
    write(tmp_path / "old/results.json", json.dumps(record | {"format_version": 1}))
    report = Report.from_folders(tmp_path)
    assert sorted(sorted(found.runs) for found in report.cells.values()) == [[0, 1], [2, 3]]
    assert "synthetic (shuffle=false)" in report.tables()[0].header
    assert "rows in file order" in Report.from_folders(tmp_path / "old").markdown()


@pytest.mark.parametrize("flag", ["", "tuned_on_labels: true\n"])
@pytest.mark.parametrize("settings", [[], ["preset=tuned"]])
def test_a_preset_of_ones_own_stands_beside_the_default(tmp_path, flag, settings):
    preset = f"# @package _global_\n{flag}method:\n  n_neighbors: 3\n"
    write(tmp_path / "conf/preset/tuned/spectral_synthetic.yaml", preset)
    report = study(["spectral"], tmp_path, *settings, config_dir=tmp_path / "conf")
    assert [key.tuned for key in report.cells] == [False, True]
    assert Report.from_folders(tmp_path).cells == report.cells
    assert report.tables()[0].rows[0][0] == report.tables()[-1].rows[0][0] == "spectral"


def test_the_command_line_marks_a_preset_that_does_not_say_so(tmp_path):
    preset = "# @package _global_\nmethod:\n  n_neighbors: 3\n"
    write(tmp_path / "mine/preset/tuned/spectral_synthetic.yaml", preset)
    settings = "method=spectral", "dataset=synthetic", *SMALL, "preset=tuned"
    result = forked(tmp_path, ROOT / "train.py", "--config-dir", "mine", *settings)
    assert "parameters tuned on the true labels" in result.stdout


@pytest.mark.parametrize(
    ("method", "setting", "message"),
    [
        ("kmeans", "+missing=0.5", "Nothing reads the setting 'missing'"),
        ("kmeans depth=3", "runs=1", "method.depth"),
        ("kmeans", "missing_rate=0,50", "share from 0 to 1"),
        ("kmeans n_init=", "a b", "a b|expecting"),
    ],
)
def test_bad_settings_stop_before_any_work(tmp_path, method, setting, message):
    with pytest.raises(InputError, match=message):
        study([method], tmp_path, setting)
    assert not list(tmp_path.iterdir())


def test_settings_make_rows_in_numeric_order_and_conditions_columns(tmp_path):
    report = study(["spectral n_neighbors=10,9"], tmp_path, "missing_rate=0.5,0")
    table = Report.from_folders(tmp_path).tables()[0]
    assert [row[0] for row in table.rows] == [f"spectral (n_neighbors={n})" for n in (9, 10)]
    assert table.header[1:3] == [f"synthetic (missing_rate={rate})" for rate in (0, 0.5)]
    assert [text.endswith("‡") for text in table.rows[0][1:3]] == [False, True]
    assert "‡ The method needs complete views" in table.caption
    for title, ((_, complete, _), (_, with_gaps, _)) in report.curves("missing_rate").items():
        assert title.endswith("mean-filled")
        assert complete > with_gaps


def test_a_grids_best_point_is_marked_as_tuned_and_kept_apart(tmp_path):
    grid = "spectral n_neighbors=2,10,90 n_init=1,5"
    report = study(["spectral n_neighbors=90"], tmp_path, grids=[grid])
    (scores,) = report.grids("method.n_neighbors", "method.n_init").values()
    assert scores.index.tolist() == ["2", "10", "90"]
    first, *_, tuned = report.tables(["acc"])
    assert len(first.rows) == 1
    assert tuned.caption.startswith("Tuned on the true labels")
    assert tuned.rows[0][2].endswith("n_neighbors=10")
    assert tuned.rows[0][-1] == f"{scores.max(axis=None):.1f}"
    assert [(row["default_runs"], row["tuned_runs"]) for row in rows_of(report)[::6]] == [
        ("1", "0"),
        ("0", "1"),
    ]
    assert Report.from_folders(tmp_path).markdown() == report.markdown()
    image = plots.heat_map({"title": scores}).axes[0].images[0]
    np.testing.assert_array_equal(image.get_array(), scores)
    with pytest.raises(InputError, match="A grid varies parameters"):
        study([], tmp_path, grids=["spectral"])


def test_the_csv_has_every_seed_and_the_costs(tmp_path):
    report = study(["kmeans"], tmp_path, "dataset.noise=3", runs=3)
    (found,), row = report.cells.values(), rows_of(report)[0]
    scores = [float(row[f"default_seed_{seed}"]) for seed in range(3)]
    assert scores == pytest.approx([100 * found.runs[seed]["acc"] for seed in range(3)])
    assert float(row["default_seconds"]) == pytest.approx(
        np.median([*found.seconds.values()]), abs=1e-3
    )
    assert sys.platform != "linux" or 0 <= float(row["default_peak_mb"]) < 200


def report_of(scores, methods="abcdef"):
    places = np.ndindex(scores.shape)
    return Report({Key(methods[i], (), f"d{j}", False): cell(scores[i, j]) for i, j in places})


@pytest.mark.slow
@given(seeds, st.integers(3, 5), st.integers(2, 7))
def test_ranks_and_tests_are_the_usual_ones(seed, n_methods, n_datasets):
    scores = np.random.default_rng(seed).random((n_methods, n_datasets))
    ranks = Report(report_of(scores).cells, reference="b").ranks()
    assert list(ranks.mean_ranks.values()) == pytest.approx(
        1 + (-scores).argsort(0).argsort(0).mean(1)
    )
    assert ranks.friedman == pytest.approx(stats.friedmanchisquare(*scores).pvalue)
    raw = [stats.wilcoxon(scores[1], other).pvalue for other in np.delete(scores, 1, 0)]
    assert list(ranks.wilcoxon_holm.values()) == pytest.approx(multipletests(raw, method="holm")[1])


def test_ties_and_failures_claim_nothing():
    tied = report_of(np.ones((3, 4)))
    assert (tied.ranks().friedman, set(tied.ranks().wilcoxon_holm.values())) == (1, {1})
    failed = Report({Key("a", (), "d0", False): Cell()})
    assert "failed" in failed.markdown()
    assert "seed" not in failed.markdown()
    with pytest.raises(InputError, match="Ranks need two methods"):
        failed.ranks()


def test_latex_has_proper_names_marks_and_a_label():
    names = ["dimcles", "kmeans", "my_method"]
    cells = report_of(np.array([[0.9], [0.5], [0.7]]), names).cells
    cells = {key._replace(dataset="msrc"): found for key, found in cells.items()}
    table = Report(cells).latex(["acc", "ari"], "my study").split(r"\end{table*}")[0]
    assert r"\label{tab:my-study:acc-ari}" in table
    assert r"Metric & Method & MSRC-v1 & Mean \\" in table
    assert r"ARI & DiMCLES & \textbf{90.0} & \textbf{90.0} \\" in table
    assert r" & my\_method & \underline{70.0} & \underline{70.0} \\" in table
    assert r" & k-means & 50.0 & 50.0 \\" in table
