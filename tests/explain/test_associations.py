"""The test that each kind of annotation gets, its calibration, and the cautions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from torch_mvc import InputError, explain

N = 120
LABELS = np.arange(N) % 3
IDS = pd.Index([f"s{i}" for i in range(N)])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def by_column(*arguments, **options):
    return explain.associations(*arguments, **options).set_index("column")


def test_each_kind_gets_its_usual_test(rng):
    age, stage = rng.normal(size=N) + LABELS, (rng.random(N) < 0.2 + 0.2 * LABELS).astype(int)
    visit = pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * age.round(2), "D")
    numbers = {"age": age, "age as text": age.astype(str), "visit": visit}
    numbers["visit as text"] = visit.astype(str)
    categories = {"flag": stage == 1, "binary": stage, "stage": np.array(["I", "II"])[stage]}
    categories["nullable"] = pd.array(stage == 1)
    table = by_column(LABELS, pd.DataFrame(numbers | categories | {"noise": rng.random(N)}))

    assert set(table.test[list(numbers)]) == {"Kruskal-Wallis"}
    expected = stats.kruskal(*(age[c == LABELS] for c in range(3)))
    np.testing.assert_allclose(table.statistic[list(numbers)], expected.statistic, rtol=0.01)
    assert table.p_value["age"] == pytest.approx(expected.pvalue, rel=1e-9, abs=0)
    assert "Cluster" in table.note["age"]
    assert table.note["noise"] == ""

    assert set(table.test[list(categories)]) == {"chi-squared"}
    counts = pd.crosstab(LABELS, stage).to_numpy()
    np.testing.assert_allclose(
        table.p_value[list(categories)], stats.chi2_contingency(counts).pvalue
    )
    assert table.effect["stage"] == pytest.approx(stats.contingency.association(counts))
    assert table.p_value.is_monotonic_increasing


def test_small_expected_counts_get_exact_tests():
    def row(counts):
        cells = np.repeat(list(np.ndindex(counts.shape)), counts.ravel(), axis=0)
        return explain.associations(cells[:, 0], {"x": np.array(list("ab"))[cells[:, 1]]}).iloc[0]

    two, three = np.array([[7, 1], [2, 5]]), np.array([[3, 0], [0, 3], [3, 0]])
    assert row(two).test == "Fisher's exact"
    assert row(two).p_value == pytest.approx(stats.fisher_exact(two).pvalue)
    # Of the 84 ways to place the three b's, three put them all in one cluster.
    assert row(three).test == "chi-squared by permutation"
    assert row(three).p_value == pytest.approx(3 / 84, abs=0.005)


def test_columns_that_cannot_be_tested_cost_the_others_nothing(rng):
    tested = {"age": rng.normal(size=N) + LABELS / 2, "noise": rng.random(N)}
    reasons = {"name": "ids", "patient_id": "ids", "tissue": "one value", "blank": "empty"}
    reasons |= {"first only": "only one cluster", "rare": "no cluster has two"}
    table = pd.DataFrame(tested).assign(name=IDS, patient_id=np.arange(N), tissue="gut", blank=None)
    table["first only"], table["rare"] = table.age.where(LABELS == 0), table.age[:3]
    found = by_column(LABELS, table)
    for name, reason in reasons.items():
        assert found.test[name] == "none"
        assert reason in found.note[name]
    assert found.q_value.dropna().index.tolist() == list(tested)
    expected = stats.false_discovery_control(by_column(LABELS, tested).p_value)
    np.testing.assert_allclose(found.q_value.dropna(), expected)


def test_with_random_labels_p_values_are_uniform(rng):
    table = {
        "age": rng.lognormal(size=N),
        "stage": rng.choice(list("abcd"), N),
        "time": rng.exponential(size=N),
        "event": rng.random(N) < 0.7,
    }
    draws = (by_column(rng.permutation(LABELS), table, ("time", "event")) for _ in range(100))
    p_values = pd.DataFrame([draw.p_value for draw in draws])
    assert p_values.shape == (100, 3)
    for name in p_values:
        assert stats.kstest(p_values[name], "uniform").pvalue > 0.01


def test_annotations_are_matched_by_id(rng):
    table = pd.DataFrame({"age": rng.normal(size=N) + LABELS}, IDS)
    expected = explain.associations(LABELS[20:], table[20:])
    assert expected.q_value[0] < 1e-6
    shuffled = pd.Series(LABELS, IDS).sample(frac=1, random_state=0)
    for labels, rows in [(shuffled, table[20:]), (shuffled.drop(IDS[:20]), table)]:
        pd.testing.assert_frame_equal(explain.associations(labels, rows), expected)


def test_a_cluster_that_follows_a_batch_is_pointed_out(rng):
    plate = np.where(LABELS == 2, 7, rng.integers(1, 4, N))
    table = {"plate": plate, "day": plate, "batch": rng.integers(1, 4, N), "stage": plate == 7}
    found = by_column(LABELS, table)
    assert found.index[found.confounded].tolist() == ["plate"]
    assert "Cluster 2 is 100% '7', against 0% of the rest" in found.note["plate"]
    found = by_column(LABELS, table, batch="day")
    assert found.index[found.confounded].tolist() == ["day"]


def test_a_cluster_that_follows_the_middle_one_of_three_days(rng):
    days = np.where(LABELS == 1, "2020-01-02", rng.choice(["2020-01-01", "2020-01-03"], N))
    assert by_column(LABELS, {"batch_date": pd.to_datetime(days)}).confounded.all()
    assert not by_column(LABELS, {"batch_date": days}, batch=False).confounded.any()


def test_words_for_a_missing_value_are_no_category(rng):
    age = rng.normal(size=N) + LABELS
    table = {"age": np.where(np.arange(N) < 40, age.astype(str), "[Not Available]")}
    pd.testing.assert_frame_equal(
        by_column(LABELS, table), by_column(LABELS[:40], {"age": age[:40]})
    )


def test_a_trace_of_a_batch_in_many_samples_is_no_caution(rng):
    labels = rng.integers(0, 3, 50_000)
    row = by_column(labels, {"batch": rng.random(50_000) < 0.5 + 0.02 * labels}).iloc[0]
    assert row.q_value < 1e-6
    assert not row.confounded


def test_a_cluster_that_follows_a_missing_view_is_pointed_out(rng):
    whole = pd.DataFrame(rng.normal(size=(N, 2)), IDS)
    views = {"rna": whole, "protein": whole[LABELS != 1], "atac": whole.sample(90, random_state=0)}
    found = by_column(LABELS, views=views)
    assert found.confounded.to_dict() == {
        "view protein is missing": True,
        "view atac is missing": False,
    }
    assert "Cluster 1 is 100% 'missing'" in found.note.iloc[0]


@pytest.mark.parametrize(
    ("labels", "table", "options", "message"),
    [
        (LABELS, None, {}, "table must be a pandas table"),
        (LABELS, {"a": [1, 2], "b": [1]}, {}, "do not make a table"),
        (LABELS[1:], {"a": LABELS}, {}, "119 labels for the 120 samples"),
        (0 * LABELS, {"a": LABELS}, {}, "all in one cluster"),
        (LABELS, {"a": LABELS}, {"batch": "plate"}, "no column 'plate'"),
    ],
)
def test_bad_input(labels, table, options, message):
    with pytest.raises(InputError, match=message):
        explain.associations(labels, table, **options)
