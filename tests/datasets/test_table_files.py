"""load_views on text tables, as people and programs save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import assert_dataset, seeds
from torch_mvc import InputError
from torch_mvc.datasets import load_views

N = 8
rng = np.random.default_rng(0)
A, B = (rng.normal(size=(N, width)).round(2) for width in (3, 4))
Y = np.arange(N) % 2
IDS = ["007", "NA", "1e5", "Zoë", "a, b", "=1+1", "x y", "12"]


def text(matrix, header="", ids=None, last=None):
    frame = pd.DataFrame(matrix)
    if ids is not None:
        frame.insert(0, "id", ids)
    if last is not None:
        frame["last"] = last
    return (
        header + "\n" * bool(header) + frame.to_csv(header=False, index=False, lineterminator="\n")
    )


@pytest.fixture
def load(tmp_path):
    def write_and_load(*tables, files=None, **options):
        files = dict(zip("ab", tables, strict=False)) | (files or {})
        for name, content in files.items():
            (tmp_path / f"{name}.csv").write_bytes(content.encode())
        return load_views([tmp_path / f"{name}.csv" for name in files], **options)

    return write_and_load


@settings(max_examples=150)
@given(
    seed=seeds,
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    header=st.sampled_from(["none", "names", "numbers"]),
    id_name=st.sampled_from([None, "", "id", "Tube"]),
    labels=st.sampled_from([None, "text", "numbers"]),
    title=st.sampled_from(["", "Results", "Results{0}{0}", "# made by hand, 2020", "sep={0}"]),
    flags=st.sets(
        st.sampled_from(["bom", "crlf", "blank lines", "empty rows", "trailing", "quotes"])
    ),
)
def test_any_dialect_gives_the_clean_result(
    load, seed, marks, header, id_name, labels, title, flags
):
    rng, (separator, decimal) = np.random.default_rng(seed), marks
    view = (100 * rng.normal(size=(N, rng.integers(3, 9)))).round(2)
    frame = pd.DataFrame(view).add_prefix("f" * (header == "names"))
    labels = labels if header != "none" or labels == "text" else None
    if labels:
        frame["class"] = np.array(["cat", "dog"])[Y] if labels == "text" else Y + 1
    if id_name is not None:
        frame.insert(
            0, id_name, [f"p{i}" for i in range(N)] if header == "none" else IDS[:3] + list("vwxyz")
        )
    options = {"sep": separator, "decimal": decimal, "quoting": 2 * ("quotes" in flags)}
    lines = frame.to_csv(index=False, header=header != "none", **options).splitlines()
    if "empty rows" in flags:
        for position in (len(lines), 3):
            lines.insert(position, separator * (frame.shape[1] - 1))
    lines = [line + separator * ("trailing" in flags) for line in lines]
    if title and not (title.count("{") == 2 and frame.shape[1] > 3):
        lines.insert(0, title.format(separator))
    elif title:
        lines.insert(0, "Results" + separator * (frame.shape[1] - 1 + ("trailing" in flags)))
    ending = ("\r\n" if "crlf" in flags else "\n") * (1 + ("blank lines" in flags))
    data = load("\ufeff" * ("bom" in flags) + "".join(line + ending for line in lines))
    assert_dataset(data, [view], Y if labels else None)
    np.testing.assert_array_equal(data.ids, None if id_name is None else frame[id_name])


@pytest.mark.parametrize("width", [2, 3, 4])
def test_excels_separator_line_is_never_a_header(load, width):
    table = text(B[:, :width], ",".join("uvwx"[:width])).replace(",", ";")
    assert_dataset(load(f"sep=;\n{table}"), [B[:, :width]], None)


R_STYLE = '"u" "v" "w"\n' + "".join(f'"{i + 1}" {a} {b} {c}\n' for i, (a, b, c) in enumerate(A))
COUNTS = rng.integers(0, 3, (N, 120))
WORDS = ",".join(["a"] * 50 + ["class", "name"] + ["b"] * 68)


@pytest.mark.parametrize(
    ("tables", "views", "labels"),
    [
        ([text(A, "0,1,2,0", last=Y), text(B, "0,1,2,3,0", last=Y)], [A, B], Y),
        ([text(A, last=Y), text(B, last=Y)], [A, B], Y),
        ([R_STYLE], [A], None),
        ([text(A, "u,v,w,legs", last=Y)], [np.c_[A, Y]], None),
        ([text(A, "mass,u,v,w", ids=range(70, 78))], [np.c_[70:78, A]], None),
        (
            [text(A, "u,v,w,age", last=Y), text(B, "p,q,r,s,age", last=Y)],
            [np.c_[A, Y], np.c_[B, Y]],
            None,
        ),
        ([text(A, "u,v,w,sex", last=np.array(["f", "m"])[Y])], [A], None),
        ([text(A, "u,v,w,label", last=["oak", "elm", "OAK", "Elm"] * 2)], [A], 1 - Y),
        (["Trial, 2020\n" + text(A, "u,v,w")], [A], None),
        (
            ["u,v\n1.5,?\n-,2\n2.5,\n"],
            [np.array([[1.5, np.nan], [np.nan, 2], [2.5, np.nan]])],
            None,
        ),
        ([text(A, "id,400,410,420", ids=IDS)], [A], None),
        ([text(np.c_[Y, Y[::-1], A[:, 0]], "x,y,z")], [np.c_[Y, Y[::-1], A[:, 0]]], None),
        ([text(np.c_[A, Y], "# u,v,w,label")], [A], Y),
        ([text(np.c_[COUNTS[:, :3], Y[::-1], Y], "u,v,w,batch,cluster")], [COUNTS[:, :3]], Y),
        ([text(np.c_[A, np.eye(2)[Y]], "u,v,w,label_cat,label_dog")], [A], Y),
        ([text(COUNTS, WORDS)], [COUNTS], None),
        ([text(np.c_[A, np.eye(2)[Y]], "u,v,w,label_0,label_1")], [A], Y),
        ([text(A), "mass\n" + text(B[:, 0]).replace(".", ",")], [A, B[:, :1]], None),
        ([text(A), text(np.array(["old tom", "lab"])[1 - Y], "class")], [A], Y),
        (["u;v\n1.234,5;2\n3,5;4\n"], [np.array([[1234.5, 2], [3.5, 4]])], None),
        (
            ["u,v,w\nTRUE,1.5,2.5\nfalse, 2.5 ,3.5\n"],
            [np.array([[1, 1.5, 2.5], [0, 2.5, 3.5]])],
            None,
        ),
        (["u,v,w\n" + text(A[:1]), text(B[:1])], [A[:1], B[:1]], None),
        (
            ["  1.5   2.5\n -3.5   4.5\n 5.5  6.5\n"],
            [np.array([[1.5, 2.5], [-3.5, 4.5], [5.5, 6.5]])],
            None,
        ),
    ],
)
def test_what_the_table_settles(load, tables, views, labels):
    assert_dataset(load(*tables), views, labels)


@given(st.permutations(range(N)), st.integers(1, N))
def test_views_and_labels_are_aligned_by_id(load, order, kept):
    rows, ids = np.array(order), np.array(IDS)
    second = text(B[rows[:kept]], "id,p,q,r,s", ids=ids[rows[:kept]])
    labels = text(np.r_[Y[rows], 1], "id,label", ids=[*ids[rows], "not measured"])
    data = load(text(A, "id,u,v,w", ids=IDS), second, files={"labels": labels})
    assert_dataset(data, [A, np.where(np.isin(range(N), rows[:kept])[:, None], B, np.nan)], Y)
    assert data.ids.tolist() == IDS


def test_omics_tables_with_their_metadata(load):
    genes = text(
        np.c_[[7157, 672, 1956], A.T], ",".join(["Symbol,Entrez_Id", *"stuvwxyz"]), ids=list("abc")
    )
    metadata = text(np.c_[Y, A[:, 0]][::-1], "id,subtype,age", ids=list("zyxwvuts"))
    data = load(genes, files={"metadata": metadata}, samples="columns")
    assert_dataset(data, [A], Y)
    np.testing.assert_array_equal(data.annotations["age"], A[:, 0])


def gap(matrix, row):
    return np.where(np.arange(N)[:, None] == row, np.nan, matrix)


@pytest.mark.parametrize("row", [0, 3, N - 1])
@pytest.mark.parametrize("header", ["", "u,v,w"])
def test_an_empty_row_is_a_missing_sample_if_the_lengths_say_so(load, row, header):
    assert_dataset(load(text(gap(A, row), header), text(B)), [gap(A, row), B], None)


EIDS = [9, 3, 70, 1, 5, 8, 44, 2]
SIDEWAYS = text(A.T, ",".join(["gene", *"stuvwxyz"]), ids=["g1", "g2", "g3"])


@pytest.mark.parametrize(
    ("tables", "options", "views", "labels"),
    [
        ([text(A, "400,410,420")], {"header": True}, [A], None),
        ([text(A, "400,410,420")], {"header": False}, [np.r_[[[400, 410, 420]], A]], None),
        ([text(A, "7157,672,1956")], {"header": True}, [A], None),
        ([text(A, last=Y), text(B)], {"labels": -1}, [A, B], Y),
        ([text(A, last=Y)], {"labels": False}, [np.c_[A, Y]], None),
        ([text(A, "nr,u,v,w", ids=range(1, 9))], {"id_column": 0}, [A], None),
        ([text(A, "day,u,v,w", ids=range(8))], {"id_column": False}, [np.c_[:8, A]], None),
        ([pd.DataFrame(A).to_csv(), R_STYLE], {"id_column": False}, [A, A], None),
        (
            [text(A, "eid,u,v,w", ids=EIDS), text(B[::-1], "eid,p,q,r,s", ids=EIDS[::-1])],
            {"id_column": "eid"},
            [A, B],
            None,
        ),
        ([text(A, "u,v,w,stage", last=[*"1234123", "4a"])], {"annotations": ["stage"]}, [A], None),
        ([text(A), text(np.c_[Y, A[:, 0]], "death,days")], {"annotations": ["b"]}, [A], None),
        (
            ["u\tv\n1,234\t2\n5,000\t4\n"],
            {"decimal": "point"},
            [np.array([[1234, 2], [5e3, 4]])],
            None,
        ),
        (["u\tv\n1.234\t2\n56\t4\n"], {"decimal": "comma"}, [np.array([[1234, 2], [56, 4]])], None),
        (
            [text(gap(A, 2)), text(gap(B, 5))],
            {"empty_rows": "missing"},
            [gap(A, 2), gap(B, 5)],
            None,
        ),
        ([SIDEWAYS], {"samples": "columns"}, [A], None),
        ([text(A), text(Y, "legs")], {"views": ["a", "b"]}, [A, Y[:, None]], None),
    ],
)
def test_two_readings_stop_and_name_the_option(load, tables, options, views, labels):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        load(*tables)
    assert_dataset(load(*tables, **options), views, labels)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([""], "is empty"),
        (["u,v\n"], "no rows of data"),
        (["u,v\n1.5,2\n2.5,oops\n3.5,4\n"], "'oops' in data row 2, column 'v'"),
        (["u,v\n1.5,2%\n2.5,3%\n"], "'2%' in data row 1, column 'v'"),
        (["id,gene,value\n" + "".join(f"s{i % 4},g{i // 4},0.{i}\n" for i in range(12))], "long"),
        (["Title\nu,v\n1.5,2\n2.5,3,4\n1.5,2\n"], "line 4"),
        (["u,v\n1.5,2,7\n2.5,3\n1.5,2\n"], r"Cannot read .*a\.csv"),
        (["u,v,w\n1.5,2,3\n2.5,3\n1.5,2,4\n3.5,1,1\n"], "Line 3 .* has 2 cells, but most have 3"),
        (["1.5,2\n2.5,3,4\n1.5,2,5\n"], "Line 1 .* has 2 cells"),
        ([text(A), text(B[1:])], r"a\.csv is 8 x 3, b\.csv is 7 x 4"),
        ([text(A) + "NaN,NaN,NaN\n"], "No view has row 8"),
        ([text(A, "id,u,v,w", ids=IDS) + "Total,1,2,3\n"], "last row .* is Total"),
        (
            [text(A, "id,u,v,w", ids=IDS), text(A, "id,u,v,w", ids=["12"] * N)],
            "'12' occurs 8 times",
        ),
        ([text(A, "u,v,w,label", last=[""] * N)], "label in a.csv is empty"),
    ],
)
def test_faults_are_named(load, tables, message):
    with pytest.raises(InputError, match=message):
        load(*tables)


WORDS_OF_COLUMNS = (
    "age lipid uric_acid humid grid valid patients files paths names rows samples subjects classes "
    "targets math_test train_speed sessions trials visits count year weight height price score "
    "level dose time rank total mean size number area x z width rate index_of_refraction"
)


@settings(max_examples=200)
@given(
    seed=seeds,
    marks=st.sampled_from([",.", ";,", "\t."]),
    id_name=st.sampled_from([None, "", "id", "PatientID", "Tube"]),
    suffix=st.sampled_from(
        [".csv", ".TSV", ".txt.gz", ".csv.bz2", ".csv.zip", ".parquet", ".xlsx"]
    ),
    sideways=st.booleans(),
)
def test_ordinary_tables_give_their_numbers_or_a_refusal(
    tmp_path_factory, seed, marks, id_name, suffix, sideways
):
    rng, folder, n = np.random.default_rng(seed), tmp_path_factory.mktemp("tables"), 12
    kinds = [
        lambda: rng.normal(size=n).round(2),
        lambda: rng.integers(0, 3, n),
        lambda: rng.permutation(900)[:n],
        lambda: np.where(rng.random(n) < 0.6, np.nan, rng.integers(1, 9, n)),
    ]
    index, frames = pd.Index([f"p{i}" for i in range(n)], name=id_name or None), []
    for name in "ab":
        words = rng.choice(WORDS_OF_COLUMNS.split(), rng.integers(2, 6), replace=False)
        columns = {str(word): kinds[rng.integers(4 if j else 3)]() for j, word in enumerate(words)}
        frames.append(frame := pd.DataFrame(columns, index))
        if name == "b" and id_name is not None:
            frame = frame.sample(frac=1, random_state=seed)
            frame = frame.T if sideways else frame
        path, keep = folder / f"{name}{suffix}", id_name is not None
        if suffix in (".parquet", ".xlsx"):
            (frame.to_parquet if suffix == ".parquet" else frame.to_excel)(path, index=keep)
        else:
            frame.to_csv(path, sep=marks[0], decimal=marks[1], index=keep)
    try:
        data = load_views(folder)
    except InputError as error:
        refusal = str(error)
    else:
        assert_dataset(data, [frame.to_numpy(float) for frame in frames], None)
        assert data.feature_names == [list(frame.columns) for frame in frames]
        return
    assert "could be ids or a feature" in refusal or "columns of another" in refusal


def test_other_encodings_need_their_name(tmp_path):
    (tmp_path / "a.csv").write_bytes(text(A, "id,u,v,w", ids=IDS).encode("cp1252"))
    with pytest.raises(InputError, match="encoding=cp1252"):
        load_views(tmp_path / "a.csv")
    assert load_views(tmp_path / "a.csv", encoding="cp1252").ids.tolist() == IDS
