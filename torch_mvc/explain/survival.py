"""Follow-up times and events from a table, and the log-rank test."""

import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from torch_mvc.datasets.files.names import is_called
from torch_mvc.errors import InputError
from torch_mvc.explain.annotations import as_table, as_texts, column_of
from torch_mvc.explain.clusters import Clusters, as_clusters
from torch_mvc.tabular.cells import NO_NUMBER, as_numbers

# cBioPortal writes "1:DECEASED" and "0:LIVING".
EVENT = r"1( \D+)?|true|t|yes|y|dead|deceased|died|death|event|relapsed?|progressed|progression"
EVENT += r"|recurred|recurrence"
NO_EVENT = r"0( \D+)?|false|f|no|n|alive|living|censored|no event|disease free|lost to follow up"
UNKNOWN = r"unknown|missing"
FEW = 5  # one early event in a smaller cluster is enough for a tiny p-value
# The names by which a report finds survival unasked: those of the times, then the event's.
CONVENTIONS = (
    ("days to death", "days to last follow ?up", "vital status"),
    ("(os|overall survival) (time|days|months|years)", "(os|overall survival)( status| event)?"),
    ("(survival |follow ?up |fu)?time", "event|death|dead|died|(fu|vital )?stat(us)?"),
)


class Survival(NamedTuple):
    times: np.ndarray  # (n,), NaN if the time or the event is unknown
    events: np.ndarray  # (n,), false if the sample is censored
    columns: list[Hashable]  # those of the times, and then that of the event
    remark: str


class LogRank(NamedTuple):
    statistic: float
    p_value: float  # NaN if no event happens while two groups are at risk
    observed: np.ndarray  # each group's events
    expected: np.ndarray


def conventional_survival(table: pd.DataFrame) -> list[Hashable] | None:
    """The columns that by their names hold survival, if exactly one fits each name."""
    for patterns in CONVENTIONS:
        found = [[c for c in table.columns if is_called(p, str(c))] for p in patterns]
        if all(len(names) == 1 for names in found):
            return [names[0] for names in found]
    return None


def read_survival(table: pd.DataFrame, survival: Any) -> Survival:
    """survival: the column of times and that of events.

    Of several columns of times, a sample takes the first in which it has one. An event given as
    "status:2" is the value 2 in the column status.
    """
    if not isinstance(survival, list | tuple | pd.Index) or len(survival) < 2:
        raise InputError(
            f"survival must name the columns of the times and of the events, not {survival!r}."
        )
    *names, event = survival
    times = np.full(len(table), np.nan)
    for name in names:
        times = np.where(np.isnan(times), _times(column_of(table, name, "survival times")), times)
    value = None
    if isinstance(event, str) and event not in table.columns and ":" in event:
        event, _, value = event.rpartition(":")
    events = _events(column_of(table, event, "survival events"), value)

    remark, is_lost = "", np.isnan(times + events)
    if is_lost.any():
        remark = f"Left out {is_lost.sum()} samples without a time or an event."
    if (events == 0).any() and is_lost[events == 0].all():
        fault = (
            f"No censored sample has a time in {', '.join(map(str, names))}, so survival is "
            "understated. Name their column too, as in survival=[death, last_follow_up, event]."
        )
        warnings.warn(fault, stacklevel=3)
        remark += f" {fault}"
    return Survival(np.where(is_lost, np.nan, times), events == 1, [*names, event], remark)


def follow_up(labels: Any, table: Any, survival: Any) -> tuple[Survival, Clusters]:
    """The survival and the clusters of the samples that have both."""
    frame, ids = as_table(table)
    clusters = as_clusters(labels, len(frame), ids, "the table")
    found = read_survival(frame, survival)
    known = ~np.isnan(found.times) & (clusters.codes >= 0)
    found = found._replace(times=found.times[known], events=found.events[known])
    return found, clusters._replace(codes=clusters.codes[known])


def log_rank(times: np.ndarray, events: np.ndarray, groups: np.ndarray, k: int) -> LogRank:
    """The test that k groups have one hazard, with the hypergeometric variance for tied times."""
    moments = np.unique(times[events])
    last = np.searchsorted(moments, times, "right")  # how many of those moments each sample saw
    leaving = np.bincount(last * k + groups, minlength=(len(moments) + 1) * k).reshape(-1, k)
    at_risk = leaving[::-1].cumsum(0)[::-1][1:]
    n, deaths = at_risk.sum(1), np.bincount(last[events], minlength=len(moments) + 1)[1:]

    shares = at_risk / n[:, None]
    observed, expected = np.bincount(groups[events], minlength=k), deaths @ shares
    weighted = shares * (deaths * (n - deaths) / np.maximum(n - 1, 1))[:, None]
    covariance = np.diag(weighted.sum(0)) - weighted.T @ shares
    # The excesses sum to zero, so one group is left out; as is any that was never at risk.
    used = np.flatnonzero(weighted.any(0))[1:]
    if not len(used):
        return LogRank(np.nan, np.nan, observed, expected)
    excess = (observed - expected)[used]
    statistic = float(excess @ np.linalg.solve(covariance[np.ix_(used, used)], excess))
    return LogRank(statistic, float(stats.chi2.sf(statistic, len(used))), observed, expected)


def without_small_groups(
    times: np.ndarray, events: np.ndarray, groups: np.ndarray, k: int
) -> float | None:
    """If any group has fewer than FEW samples, the log-rank p-value of the others, or NaN."""
    kept = np.bincount(groups, minlength=k)[groups] >= FEW
    return None if kept.all() else log_rank(times[kept], events[kept], groups[kept], k).p_value


def _times(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind in "iuf":
        times = column.to_numpy(float, na_value=np.nan)
        wrong = np.isinf(times)
    else:
        texts = _known_texts(column)
        times, unread = as_numbers(texts)
        wrong = np.isinf(times) | np.isin(np.arange(len(times)), unread)
    if (rows := np.flatnonzero(wrong | (times < 0))).size:
        raise InputError(
            f"Survival times must be numbers of at least 0, but {column.name!r} has "
            f"'{column.iloc[rows[0]]}' in row {rows[0]} (counted from 0)."
        )
    return times


def _events(column: pd.Series, value: str | None) -> np.ndarray:
    """1 for an event, 0 for a censored sample, and NaN if it is unknown."""
    levels, rows = np.unique(_known_texts(column), return_inverse=True)
    known = [level for level in levels.tolist() if level]
    shown = ", ".join(known[:6])
    advice = f"Name the value that marks an event, as in '{column.name}:{max(known, default=1)}'."
    if value is not None:
        meaning = {level: level.casefold() == value.casefold() for level in known}
        if not any(meaning.values()):
            raise InputError(f"The column {column.name!r} has no {value!r}, only {shown}.")
    else:
        meaning = {level: is_called(EVENT, level) for level in known}
        if any(level[0] == "-" or not is_called(f"{EVENT}|{NO_EVENT}", level) for level in known):
            raise InputError(f"The events in {column.name!r} are unclear: {shown}. {advice}")
        are_flags = all(is_called("0|1|true|false|t|f|yes|no|y|n", level) for level in known)
        if are_flags and is_called("(.+ )?(censor(ed|ing)?|cnsr|alive|survived)", str(column.name)):
            raise InputError(f"By its name, {column.name!r} may mark the censored. {advice}")
    return np.array([meaning.get(level, np.nan) for level in levels.tolist()], float)[rows]


def _known_texts(column: pd.Series) -> np.ndarray:
    """Empty also where a cell says in words that it is unknown."""
    texts = as_texts(column)
    blank = [each for each in set(texts.tolist()) if each in NO_NUMBER or is_called(UNKNOWN, each)]
    return np.where(np.isin(texts, blank), "", texts)
