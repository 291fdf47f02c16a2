"""The figures show the model's own numbers."""

from unittest import mock

import hydra
import matplotlib.pyplot as plt
import numpy as np
import pytest
from omegaconf import OmegaConf
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier

from tests.helpers import ROOT, to_numpy
from tests.processes import forked
from torch_mvc import DWMVC, AutoMVC, InputError, SubspaceFusion, plots
from torch_mvc.app.experiment import CONF, run_experiment
from torch_mvc.app.figures import save_figures
from torch_mvc.metrics import evaluate


@pytest.fixture(autouse=True)
def close_figures():
    before = dict(plt.rcParams)
    yield
    plt.close("all")
    assert plt.rcParams["font.size"] == before["font.size"]


@pytest.fixture
def fitted(planted, device):
    return SubspaceFusion(4, device=device, random_state=0).fit(planted.views)


def test_convergence_and_view_weights(planted, tmp_path):
    model = DWMVC(4).fit(planted.views)
    np.testing.assert_array_equal(
        plots.convergence(model).axes[0].lines[0].get_ydata(), model.objective_
    )
    figure = plots.view_weights(model, ["$\\nonsense$", "_b", "c"])
    widths = [bar.get_width() for bar in figure.axes[0].patches]
    np.testing.assert_allclose(widths, [*model.content_weights_, *model.context_weights_])
    plots.save(figure, tmp_path / "weights.v1")
    assert (tmp_path / "weights.v1.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="DWMVC has no affinity_"):
        plots.affinity(model)


@pytest.mark.parametrize("pixels", [120, 40])
def test_affinity_is_ordered_by_cluster(fitted, monkeypatch, pixels):
    monkeypatch.setattr(plots.fits, "MAX_PIXELS", pixels)
    order, Z = np.argsort(fitted.labels_, kind="stable"), to_numpy(fitted.affinity_)
    expected = ((Z + Z.T) / 2)[order][:, order].reshape(pixels, 120 // pixels, pixels, -1)
    image = plots.affinity(fitted).axes[0].images[0].get_array()
    np.testing.assert_allclose(image, expected.mean((1, 3)), atol=1e-9)


def test_embedding_keeps_classes_together(fitted, planted):
    groups = [
        each.get_offsets() for each in plots.embedding(fitted, planted.labels).axes[0].collections
    ]
    points, labels = np.vstack(groups), np.repeat(range(4), 30)
    assert KNeighborsClassifier(9).fit(points, labels).score(points, labels) > 0.95


def test_members_shows_each_cluster_in_its_strip():
    labels = np.array([2, 0, 2, 1, 2, 2, 2])
    figure = plots.members(np.ones((7, 5, 4)) * labels[:, None, None], labels, per_cluster=3)
    strips = [axes.images[0].get_array() for axes in figure.axes]
    assert [(strip.shape[1], *np.unique(strip)) for strip in strips] == [(4, 0), (4, 1), (12, 2)]


def test_cluster_counts(planted):
    model = AutoMVC(range(2, 7), methods=[]).fit(planted.views)
    curve, mark = plots.cluster_counts(model).axes[0].lines
    np.testing.assert_array_equal(curve.get_data(), [range(2, 7), model.cluster_count_scores_])
    assert mark.get_xdata()[0] == 4
    with pytest.raises(InputError, match="was given"):
        plots.cluster_counts(model.set_params(n_clusters=4).fit(planted.views))


def test_the_tree_has_every_sample_and_a_colour_for_each_cluster(planted):
    axes = plots.tree(AutoMVC(4, random_state=0).fit(planted.views)).axes[0]
    assert sum(int(label.get_text()) for label in axes.get_xticklabels()) == 120
    assert {line.get_color() for line in axes.lines if line.get_color()[0] == "C"} == {
        *("C0", "C1", "C2", "C3")
    }
    with pytest.raises(InputError, match="has no suggested_counts_"):
        plots.tree(DWMVC(4).fit(planted.views))


def test_sensitivity():
    axes = plots.sensitivity({"a": [(0.01, 70, 1), (1, 80, 2)]}, "α").axes[0]
    assert (axes.lines[0].get_xydata().tolist(), axes.get_xscale()) == (
        [[0.01, 70], [1, 80]],
        "log",
    )


@pytest.mark.slow
def test_plots_from_the_command_line(tmp_path):
    result = forked(tmp_path, ROOT / "train.py", "plots=all", "method=cotrain", "hydra.run.dir=out")
    assert "No view_weights plot: This CoTrainSpectral has no view_weights_" in result.stdout
    drawn = {path.stem for path in (tmp_path / "out").glob("*.png")}
    assert drawn == {"convergence", "affinity", "embedding", "members"}


def test_convergence_runs_on_and_scores_each_iteration(fitted, planted):
    before = fitted.objective_
    left, right = plots.convergence(fitted, planted.views, planted.labels, n_iter=4).axes
    assert fitted.objective_ is before
    longer = SubspaceFusion(4, tol=0, max_iter=4, device=fitted.device, random_state=0)
    with pytest.warns(ConvergenceWarning):
        longer.fit(planted.views)
    np.testing.assert_allclose(left.lines[0].get_ydata(), longer.objective_, rtol=1e-5)
    assert right.lines[0].get_ydata()[3] == 100 * evaluate(planted.labels, longer.labels_)["acc"]


def test_a_low_rank_method_is_plotted_as_it_ran(tmp_path):
    settings = "method=rmsc", "dataset=synthetic", "dataset.n_samples=60", "dataset.n_clusters=3"
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        config = OmegaConf.to_container(hydra.compose("config", [*settings, "plots=convergence"]))
    results = run_experiment(config)
    with mock.patch.object(plots, "save") as save:
        save_figures(results, tmp_path)
    assert save.call_args[0][0].axes[0].lines[0].get_ydata().tolist() == results.model.objective_
