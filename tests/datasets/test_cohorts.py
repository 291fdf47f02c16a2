"""load_views on several tables of one cohort: ids, orientation, annotations and unknown labels."""

import numpy as np
import pandas as pd
import pytest

from tests.helpers import assert_dataset
from torch_mvc import AutoMVC, InputError
from torch_mvc.datasets import load_views
from torch_mvc.metrics import evaluate

N = 30
rng = np.random.default_rng(0)
IDS = [f"AB-{i:03}" for i in range(N)]
RNA = pd.DataFrame(rng.normal(size=(N, 4)), IDS).add_prefix("g")
PROTEIN = pd.DataFrame(rng.normal(size=(N, 3)), IDS).add_prefix("p")
CLINICAL = pd.DataFrame(
    {"days": rng.integers(9, 999, N), "sex": ["f", "m"] * 15, "grade": ["low", "high", None] * 10},
    pd.Index(IDS, name="patientID"),
)


@pytest.fixture
def load(tmp_path):
    def write_and_load(options=None, **frames):
        for name, frame in frames.items():
            frame.to_csv(tmp_path / f"{name}.csv")
        return load_views(tmp_path, **options or {})

    return write_and_load


@pytest.mark.parametrize("corner", [None, "gene", "sample", "ID"])
def test_shared_ids_settle_each_tables_orientation(load, corner):
    data = load(a=RNA.T.rename_axis(corner), b=PROTEIN[::-1])
    assert_dataset(data, [RNA, PROTEIN], None)
    assert (data.ids.tolist(), data.feature_names[0]) == (IDS, list(RNA))


def test_tables_that_share_only_their_header_need_a_word(load):
    with pytest.raises(InputError, match=r"'g0', 'g1', and .* 'p0', 'p1'.* samples=columns"):
        load(a=RNA.T, b=PROTEIN.T)
    assert_dataset(load({"samples": "columns"}), [RNA, PROTEIN], None)
    assert_dataset(load({"samples": {"a": "columns"}}), [RNA, PROTEIN], None)
    assert_dataset(load(clinical=CLINICAL), [RNA, PROTEIN], None)


def test_a_clinical_table_is_kept_beside_the_views(load):
    extra = pd.concat([CLINICAL, CLINICAL[:1].set_axis(["other"])]).rename_axis("patientID")
    data = load({"labels": "grade"}, clinical=extra[::-1], rna=RNA)
    assert data.view_names == ["rna"]
    assert data.annotations.to_dict() == CLINICAL[["days", "sex"]].to_dict()
    assert data.labels.tolist() == [1, 0, None] * 10
    assert (data.n_classes, evaluate(data.labels, [0, 1, 1] * 10)["acc"]) == (2, 1)
    assert data.notes == [
        "View rna: rna.csv; features g0, g1, g2, g3.",
        "Ids: patientID in clinical.csv; row names in rna.csv.",
        "Labels: grade in clinical.csv. The classes are high, low. "
        "10 samples have none, so scores use 20.",
        "Annotations: days (less 1 rows that no view has), sex in clinical.csv.",
    ]
    asked = load({"views": ["rna", "clinical"], "categorical": ["sex"]}, clinical=CLINICAL)
    assert asked.views[1].to_dict("list") == CLINICAL[["days", "sex"]].to_dict("list")
    assert AutoMVC(2, methods=[], verbose=False).fit(asked.views).n_features_ == [4, 3]


def test_integer_ids_join_by_value(load):
    first, second = (each.reset_index(drop=True).rename_axis("id") for each in (RNA, PROTEIN))
    data = load(a=first[:-1], b=second[1:])
    assert_dataset(data, [first[:-1].reindex(range(N)), second[1:].reindex(range(N))], None)


@pytest.mark.parametrize(
    ("spelling", "pattern"),
    [
        (lambda each: each.replace("-", "."), r"\w+"),
        (lambda each: f"{each}-01A", "AB-..."),
        (lambda each: f"X{each}".replace("-", "."), r"(AB)\W(\d+)"),
        (lambda each: each.lower() if each == "AB-004" else each, r"\d+"),
        (lambda each: each.replace("-00", "-0"), r"0*(\d+)"),
    ],
)
def test_ids_in_two_spellings_are_refused_until_a_pattern_joins_them(load, spelling, pattern):
    other = PROTEIN[::-1].rename(spelling)
    with pytest.raises(InputError, match=r"first has 'AB-0.* second '.*id_pattern="):
        load(a=RNA, b=RNA + 1, c=other, d=other + 1)
    assert_dataset(load({"id_pattern": pattern}), [RNA, RNA + 1, PROTEIN, PROTEIN + 1], None)


def test_advice_leaves_out_what_was_given(load):
    with pytest.raises(InputError, match="have 2 in common") as caught:
        load({"id_pattern": ".+", "samples": "rows"}, a=RNA[:16], b=PROTEIN[14:])
    assert str(caught.value).endswith("Give id_column=... or min_overlap=0.")
    assert load({"min_overlap": 0}).n_samples == N


def test_tables_may_be_linked_by_a_third(load):
    data = load(a=RNA[:15], b=RNA[15:] + 1, c=PROTEIN)
    assert_dataset(data, [RNA[:15].reindex(IDS), RNA[15:].reindex(IDS) + 1, PROTEIN], None)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ({"a": RNA.rename({"AB-001": "AB-000"})}, {}, "'AB-000' occurs 2 times"),
        ({"a": RNA}, {"id_pattern": "AB-0."}, "differ only in what id_pattern leaves out"),
        ({"a": RNA, "clinical": CLINICAL.rename(str.lower)}, {}, "none in common"),
        (
            {"a": RNA.assign(visit_id=range(N), patient_id=range(N, 0, -1)).set_index("visit_id")}
            | {"b": PROTEIN.assign(patient_id=range(N)).set_index("patient_id")},
            {},
            "id_column=patient_id",
        ),
    ],
)
def test_faults_in_ids_are_named(load, frames, options, message):
    with pytest.raises(InputError, match=message):
        load(options, **frames)


def test_a_table_saved_in_two_formats_is_one_view(load, tmp_path):
    RNA.to_excel(tmp_path / "a.xlsx")
    assert_dataset(load(a=RNA), [RNA], None)


def test_labels_in_a_view_are_taken_out(load):
    codes = pd.DataFrame({"label": ["x", "y", "z"] * 10}, IDS)
    data = load(a=RNA.assign(kind=[1, 2, 3] * 10), labels=codes)
    assert_dataset(data, [RNA], [0, 1, 2] * 10)
