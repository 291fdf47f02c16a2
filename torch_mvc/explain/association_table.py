"""Each annotation against the clusters, with false-discovery rates."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from torch_mvc.explain.annotations import Annotation, as_table, batch_columns, read_annotation
from torch_mvc.explain.clusters import Clusters, as_clusters
from torch_mvc.explain.significance import Outcome, compare_categories, compare_numbers, enrichment
from torch_mvc.explain.survival import FEW, Survival, follow_up, log_rank, without_small_groups
from torch_mvc.explain.views import read_views

SIGNIFICANT = 0.05
# With many samples even a trace of a batch is significant, so it must also correlate this much.
MIN_CORRELATION = 0.3
MAX_NAMED = 5
COLUMNS = ["column", "test", "n", "statistic", "effect", "p_value", "q_value", "confounded", "note"]


class Finding(NamedTuple):
    column: Hashable
    n: int
    outcome: Outcome = Outcome("none", np.nan, np.nan, np.nan)
    remark: str = ""
    # (correlation, sentence) for the clusters that stand out most, the clearest first.
    leads: tuple[tuple[float, str], ...] = ()
    artefact: str = ""  # what the clusters follow, if they should not follow this column


def associations(
    labels: Any,
    table: Any = None,
    survival: Any = None,
    *,
    batch: Any = None,
    views: Any = None,
    present: Any = None,
) -> pd.DataFrame:
    """A row for each annotation, lowest p-value first.

    labels: one for each sample, or a fitted estimator. A pandas Series is matched by its index.
    table: a pandas table or a dict of columns; or AnnData, MuData or a Dataset, for its own.
    survival: the columns of the times and the events, as ("time", "event"). They get one row.
    batch: the columns that say how samples were processed. By default they are known by name.
        False means that there are none.
    views, present: as for `fit`, to test also whether the clusters follow the missing views.

    The columns are column, test, n (the samples that count), statistic, p_value and
    effect: from 0 to 1; Cramér's V for categories, and ε for numbers.
    q_value: by Benjamini and Hochberg, over the rows that have a test.
    confounded: whether a cluster follows this batch column or missing view.
    note: which cluster stands out, what was left out, or why the test is "none".
    """
    findings = []
    if table is not None or survival is not None or views is None:
        findings += _of_table(labels, table, survival, batch)
    if views is not None:
        findings += _of_missing_views(labels, views, present)

    p_values = np.array([finding.outcome.p_value for finding in findings])
    q_values, tested = p_values.copy(), ~np.isnan(p_values)
    if tested.any():
        q_values[tested] = stats.false_discovery_control(p_values[tested])
    rows = [_row(*pair) for pair in zip(findings, q_values, strict=True)]
    result = pd.DataFrame(rows, columns=COLUMNS).astype({"confounded": bool, "q_value": float})
    return result.sort_values("p_value", kind="stable", ignore_index=True)


def _of_table(labels: Any, table: Any, survival: Any, batch: Any) -> list[Finding]:
    frame, ids = as_table(table)
    clusters = as_clusters(labels, len(frame), ids, "the table")
    clusters.check_several()
    batch = batch_columns(frame, batch)

    findings, used = [], []
    if survival is not None:
        found, followed = follow_up(labels, table, survival)
        findings, used = [_of_survival(found, followed)], found.columns
    for name, column in frame.items():
        if name not in used:
            finding = _of_annotation(name, read_annotation(column, name in batch), clusters)
            findings.append(finding._replace(artefact="this batch column" * (name in batch)))
    return findings


def _of_missing_views(labels: Any, views: Any, present: Any) -> list[Finding]:
    found, ids = read_views(views, present)
    clusters = as_clusters(labels, len(found[0].present), ids, "the views")
    clusters.check_several()
    findings = []
    for view in (view for view in found if not view.present.all()):
        annotation = Annotation("categories", view.present.astype(float), ("missing", "present"))
        finding = _of_annotation(f"view {view.name} is missing", annotation, clusters)
        findings.append(finding._replace(artefact="which samples have this view"))
    return findings


def _of_survival(survival: Survival, clusters: Clusters) -> Finding:
    cohort = survival.times, survival.events, clusters.codes, len(clusters.names)
    test = log_rank(*cohort)
    finding = Finding(survival.columns[0], len(survival.times), remark=survival.remark)
    if np.isnan(test.p_value):
        remark = f"Not tested: no event happens while two clusters are at risk. {survival.remark}"
        return finding._replace(remark=remark)
    c = np.argmax((test.observed - test.expected) / np.sqrt(test.expected.clip(1e-12)))
    lead = (
        f"Cluster {clusters.names[c]} has more events than expected: "
        f"{test.observed[c]} against {test.expected[c]:.1f}."
    )
    remark = survival.remark
    if (of_the_rest := without_small_groups(*cohort)) is not None:
        remark += f" Clusters of fewer than {FEW} samples make the p-value unreliable."
        remark += "" if np.isnan(of_the_rest) else f" Without them it is {of_the_rest:.2g}."
    elif (expected := test.expected[test.expected > 0]).min() < 1 or expected.mean() < 5:
        remark += " Some clusters expect few events, so the p-value is rough."
    outcome = Outcome("log-rank", test.statistic, test.p_value, np.nan)
    return finding._replace(outcome=outcome, leads=((0, lead),), remark=remark.strip())


def _of_annotation(name: Hashable, annotation: Annotation, clusters: Clusters) -> Finding:
    known = ~np.isnan(annotation.values) & (clusters.codes >= 0)
    values = annotation.values[known]
    used, groups = np.unique(clusters.codes[known], return_inverse=True)
    obstacles = {
        "it is empty": not len(values),
        "most of its values differ, as ids do": annotation.kind == "ids",
        "it has only one value": (values == values[:1]).all(),
        "only one cluster has values": len(used) < 2,
        "no cluster has two values": len(used) == len(values),
    }
    if reason := next((text for text, holds in obstacles.items() if holds), None):
        return Finding(name, len(values), remark=f"Not tested: {reason}.")

    names = clusters.names[used]
    if annotation.kind == "categories":
        levels, codes = np.unique(values.astype(int), return_inverse=True)
        counts = np.zeros((len(used), len(levels)), int)
        np.add.at(counts, (groups, codes), 1)
        outcome = compare_categories(counts)
        leads = _enriched(counts, names, [annotation.levels[level] for level in levels])
    else:
        outcome = compare_numbers(values, groups)
        leads = _shifted(values, groups, names, annotation.kind == "dates")
    return Finding(name, len(values), outcome, annotation.remark, leads)


def _enriched(
    counts: np.ndarray, names: pd.Index, levels: list[str]
) -> tuple[tuple[float, str], ...]:
    """Each cluster's most typical category, by the correlation φ of being in the one and other."""
    n, sizes, totals = counts.sum(), counts.sum(1, keepdims=True), counts.sum(0)
    inside, outside = counts / sizes, (totals - counts) / (n - sizes)
    phi = (inside - outside) * np.sqrt(sizes * (n - sizes) / (totals * (n - totals)))
    leads = []
    for c, j in enumerate(phi.argmax(1)):
        # A small cluster within one batch correlates little with it, and follows it anyway.
        strength, excess = phi[c, j], inside[c, j] - outside[c, j]
        if strength < MIN_CORRELATION <= excess and enrichment(counts, c, j) < SIGNIFICANT:
            strength = MIN_CORRELATION
        shares = f"{inside[c, j]:.0%} '{levels[j]}', against {outside[c, j]:.0%} of the rest"
        leads.append((strength, f"Cluster {names[c]} is {shares}."))
    return tuple(sorted(leads, key=lambda lead: -lead[0])[:MAX_NAMED])


def _shifted(
    values: np.ndarray, groups: np.ndarray, names: pd.Index, are_dates: bool
) -> tuple[tuple[float, str], ...]:
    """The clusters by how much being in them correlates with the values' ranks."""
    n, sizes, ranks = len(values), np.bincount(groups), stats.zscore(stats.rankdata(values))
    correlation = np.bincount(groups, ranks) / np.sqrt(sizes * (n - sizes))
    leads = []
    for c in np.argsort(-abs(correlation), kind="stable")[:MAX_NAMED]:
        inside, outside = np.median(values[groups == c]), np.median(values[groups != c])
        if are_dates:
            how = "is later than the rest" if correlation[c] > 0 else "is earlier than the rest"
        else:
            way = "higher" if correlation[c] > 0 else "lower"
            how = f"is {way} than the rest, with a median of {inside:.4g} against {outside:.4g}"
        leads.append((abs(correlation[c]), f"Cluster {names[c]} {how}."))
    return tuple(leads)


def _row(finding: Finding, q_value: float) -> dict[str, Any]:
    leads = finding.leads if q_value < SIGNIFICANT else ()
    strong = [text for correlation, text in leads if correlation >= MIN_CORRELATION]
    confounded = bool(finding.artefact and strong)
    sentences = [text for _, text in leads[:1]]
    if confounded:
        sentences = [f"The clusters follow {finding.artefact}.", *strong]
    return finding.outcome._asdict() | {
        "column": finding.column,
        "n": finding.n,
        "q_value": q_value,
        "confounded": confounded,
        "note": " ".join([*sentences, finding.remark]).strip(),
    }
