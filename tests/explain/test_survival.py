"""The log-rank test against SciPy's and statsmodels', and the reading of times and events."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.helpers import seeds
from torch_mvc import InputError, explain
from torch_mvc.explain.survival import conventional_survival

LABELS = np.arange(80) % 2


def cohort(rng, labels):
    """With tied times, and a hazard that depends on the label."""
    times = rng.exponential(20 / (1 + labels)).round()
    return pd.DataFrame({"time": times, "event": (rng.random(len(labels)) < 0.7).astype(int)})


def log_rank(labels, table, survival=("time", "event")):
    (row,) = explain.associations(labels, table, survival=survival).itertuples()
    return row


@pytest.fixture
def table():
    return cohort(np.random.default_rng(0), LABELS)


@given(seed=seeds)
def test_two_groups_equal_scipy(seed):
    table = cohort(np.random.default_rng(seed), LABELS)
    groups = (
        stats.CensoredData.right_censored(group.time, group.event == 0)
        for _, group in table.groupby(LABELS)
    )
    expected, row = stats.logrank(*groups), log_rank(LABELS, table)
    assert (row.column, row.test) == ("time", "log-rank")
    assert (row.statistic, row.p_value) == pytest.approx(
        (expected.statistic**2, expected.pvalue), rel=1e-9
    )


@given(seed=seeds, k=st.integers(3, 8))
def test_more_groups_equal_statsmodels(seed, k):
    survfunc = pytest.importorskip("statsmodels.duration.survfunc")
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, k, 120)
    table = cohort(rng, labels)
    statistic, p_value = survfunc.survdiff(table.time, table.event, labels)
    row = log_rank(labels, table)
    assert row.statistic == pytest.approx(statistic, rel=1e-9)
    assert row.p_value == pytest.approx(p_value, abs=1e-12)


@pytest.mark.parametrize(
    "spelling",
    [
        (False, True),
        (0.0, 1.0),
        ("0", "1"),
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        ("no", "YES"),
    ],
)
@pytest.mark.parametrize("dtype", [None, "category"])
def test_events_in_any_usual_spelling(table, spelling, dtype):
    spelt = table.assign(event=pd.Series(np.array(spelling)[table.event], dtype=dtype))
    assert log_rank(LABELS, spelt).p_value == log_rank(LABELS, table).p_value < 0.05


def test_times_as_text_durations_or_two_columns(table):
    expected = log_rank(LABELS, table).p_value
    for times in (
        table.time.astype(str),
        pd.to_timedelta(table.time, "D"),
        table.time.astype("Int64"),
    ):
        assert log_rank(LABELS, table.assign(time=times)).p_value == expected
    died = table.event == 1
    split = {"death": table.time.where(died), "seen": table.time - died, "status": table.event + 1}
    assert log_rank(LABELS, split, ("death", "seen", "status:2")).p_value == expected
    del split["seen"]
    with pytest.warns(UserWarning, match="No censored sample has a time"):
        log_rank(LABELS, split, ("death", "status:2"))


def test_unknown_times_and_events_are_left_out(table):
    gaps = table.astype(object)
    gaps.loc[:2, "time"], gaps.loc[3:5, "event"] = (
        [None, np.nan, "[Not Available]"],
        [None, "NA", "Unknown"],
    )
    row = log_rank(LABELS, gaps)
    assert (row.n, row.p_value) == (74, log_rank(LABELS[6:], table[6:]).p_value)
    assert "Left out 6 samples" in row.note


def test_a_cluster_that_is_never_at_risk_does_not_count(table):
    table["time"] += 1
    early = pd.concat([table, pd.DataFrame({"time": [0.5], "event": [0]})], ignore_index=True)
    assert log_rank(np.r_[LABELS, -1], early).p_value == pytest.approx(
        log_rank(LABELS, table).p_value
    )
    for nothing in (table.assign(event=0), table.assign(time=np.nan, event=1)):
        row = log_rank(LABELS, nothing)
        assert row.test == "none"
        assert np.isnan(row.q_value)


@pytest.mark.parametrize(
    "names",
    [
        ["days_to_death", "days_to_last_follow_up", "vital_status"],
        ["OS_MONTHS", "OS_STATUS"],
        ["OS.time", "OS"],
        ["time", "status"],
    ],
)
def test_survival_is_found_by_conventional_names(names):
    assert conventional_survival(pd.DataFrame(columns=["age", *names[::-1]])) == names
    assert conventional_survival(pd.DataFrame(columns=["age", *names[1:]])) is None


def test_a_tiny_cluster_gets_a_caution(table):
    labels = np.arange(80) // 40  # unrelated to the hazard
    early = pd.concat(
        [table.assign(time=table.time + 1), pd.DataFrame({"time": [0.5], "event": [1]})]
    )
    row, of_the_rest = log_rank(np.r_[labels, 2], early), log_rank(labels, table).p_value
    assert row.p_value < 1e-6 * of_the_rest
    assert f"unreliable. Without them it is {of_the_rest:.2g}." in row.note


@pytest.mark.parametrize(
    ("columns", "survival", "message"),
    [
        ({}, (LABELS, LABELS), "Give the name of a column"),
        ({}, "time", "must name the columns"),
        ({}, ("days", "event"), "no column 'days'.*There are: time, event"),
        ({}, ("event", "time"), "events in 'time' are unclear"),
        ({}, ("time", "event:dead"), "has no 'dead'"),
        ({"event": LABELS + 1}, ("time", "event"), "as in 'event:2'"),
        ({"censored": LABELS}, ("time", "censored"), "may mark the censored"),
        ({"time": -1}, ("time", "event"), "at least 0"),
        ({"time": pd.Timestamp("2020-01-01")}, ("time", "event"), "must be numbers"),
    ],
)
def test_unclear_survival_is_refused(table, columns, survival, message):
    with pytest.raises(InputError, match=message):
        log_rank(LABELS, table.assign(**columns), survival)
