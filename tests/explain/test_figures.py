"""The figures of findings show the tables' numbers, and users' names as they are."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from torch_mvc import InputError, explain, plots

NAMES = np.array(["$\\nonsense$", "_b", "c"])  # the first fails if it is read as mathematics
LABELS = NAMES[np.arange(60) % 3]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def views():
    values = 5 * (LABELS[:, None] == NAMES) + np.random.default_rng(0).normal(size=(60, 3))
    return {NAMES[0]: pd.DataFrame(values, columns=NAMES), "flat": np.ones((60, 2))}


def drawn(figure):
    """As a notebook or the user's own savefig would, outside the package's style."""
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure.axes


def texts(labels):
    return [label.get_text() for label in labels]


def test_markers(views):
    table = explain.markers(views, LABELS)
    axes, _ = drawn(plots.markers(table))  # one panel and the colour bar: "flat" has no marker
    assert texts(axes.get_xticklabels()) == texts(axes.get_yticklabels()) == NAMES.tolist()
    expected = table[table.view != "flat"].pivot(index="feature", columns="cluster", values="auc")
    np.testing.assert_array_equal(axes.collections[0].get_array(), expected)
    with pytest.raises(InputError, match="No feature has an AUC"):
        plots.markers(table[table.view == "flat"])


def test_view_support(views):
    table = explain.view_support(views, LABELS)
    axes, _ = drawn(plots.view_support(table))
    assert texts(axes.get_yticklabels()) == list(views)
    np.testing.assert_array_equal(axes.collections[0].get_array(), table.T)
    with pytest.raises(InputError, match="takes the table"):
        plots.view_support(explain.markers(views, LABELS))


def test_survival_curves_and_numbers_at_risk():
    table = {"days": [1, 2, 2, 4, 5, 3, 6, 8, 9, 10], "dead": [1, 1, 0, 1, 0, 0, 1, 0, 0, 1]}
    labels, columns = NAMES[:2].repeat(5), ("days", "dead")
    axes, below = drawn(plots.survival(labels, table, columns))
    expected = [[0, 1], [1, 4 / 5], [2, 3 / 5], [4, 3 / 10], [5, 3 / 10]]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), expected)
    np.testing.assert_array_equal(axes.lines[1].get_xdata(), [2, 5])  # the censored
    assert axes.get_xticks().tolist() == [0, 2, 4, 6, 8, 10]
    assert "".join(texts(below.texts)) == "542000" + "554431"
    assert texts(below.get_yticklabels()) == NAMES[:2].tolist()
    p_value = explain.associations(labels, table, columns).p_value[0]
    assert axes.get_title("right") == f"Log-rank p = {p_value:.2g}"


def test_hundreds_of_clusters_fit_on_a_page():
    rng, labels = np.random.default_rng(0), np.arange(600) % 200
    view = np.eye(200)[labels] + 0.1 * rng.normal(size=(600, 200))
    cohort = {"time": rng.random(600), "event": rng.random(600) < 0.7}
    for figure in plots.markers(explain.markers(view, labels)), plots.survival(labels, cohort):
        drawn(figure)
        assert (figure.get_size_inches() < (7.5, 13)).all()
    assert figure.axes[0].get_title("right").startswith("Unreliable, with clusters under 5")
