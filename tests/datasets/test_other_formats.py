"""load_views on single-cell files, workbooks, Parquet and tensors."""

import gzip
import sys
import tracemalloc
import warnings

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import scipy.io
import scipy.sparse
import torch

from tests.helpers import assert_dataset
from torch_mvc import AutoMVC, InputError
from torch_mvc.datasets import load_views

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:mudata")
N = 12
rng = np.random.default_rng(0)
RNA, ADT = rng.poisson(2, (N, 9)), rng.poisson(20, (N, 3))
CELLS, Y = [f"TTG{i}-1" for i in range(N)], np.arange(N) % 3
KINDS = ["Gene Expression"] * 9 + ["Antibody Capture"] * 3
SYMBOLS = [f"sym{i}" for i in range(12)]
TYPES = np.array(["B", "NK", "T"])[Y]


def assert_ten_x(data):
    assert_dataset(data, [RNA, ADT], None)
    assert all(map(scipy.sparse.issparse, data.views))
    assert (data.view_names, data.ids.tolist()) == (KINDS[8:10], CELLS)
    assert data.feature_names == [SYMBOLS[:9], SYMBOLS[9:]]


@pytest.mark.parametrize(("prefix", "suffix"), [("", ""), ("GSM1_", ".gz")])
def test_a_10x_folder(tmp_path, prefix, suffix):
    def opened(name, mode):
        return (gzip.open if suffix else open)(tmp_path / f"{prefix}{name}{suffix}", mode)

    with opened("matrix.mtx", "wb") as file:
        scipy.io.mmwrite(file, scipy.sparse.coo_array(np.c_[RNA, ADT].T))
    with opened("features.tsv", "wt") as file:
        file.writelines(f"G{i}\t{SYMBOLS[i]}\t{KINDS[i]}\n" for i in range(12))
    with opened("barcodes.tsv", "wt") as file:
        file.write("\n".join(CELLS))
    assert_ten_x(load_views(tmp_path))
    with opened("barcodes.tsv", "wt") as file:
        file.write("\n".join(CELLS[1:]))
    with pytest.raises(InputError, match="12 features and 11 barcodes"):
        load_views(tmp_path)


def test_10x_entries_in_the_order_of_the_cells(tmp_path):
    entries = ["3 1 5", "1 1 2", "3 1 1", "2 3 4"]  # unsorted genes, a repeat and an empty cell
    header = ["%%MatrixMarket matrix coordinate integer general", "3 4 4"]
    (tmp_path / "matrix.mtx").write_text("\n".join([*header, *entries, ""]))
    (tmp_path / "features.tsv").write_text("a\nb\nc\n")
    (tmp_path / "barcodes.tsv").write_text("\n".join(CELLS[:4]))
    (view,) = load_views(tmp_path).views
    assert view.has_canonical_format
    assert view.toarray().tolist() == [[2, 0, 6], [0, 0, 0], [0, 4, 0], [0, 0, 0]]


def test_the_checks_copy_no_large_matrix(tmp_path):
    counts = np.random.default_rng(0).integers(2, size=(2000, 1000)).astype(float)
    np.save(tmp_path / "a.npy", counts)
    load_views(tmp_path / "a.npy")  # so that no import is traced
    tracemalloc.start()
    load_views(tmp_path / "a.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * counts.nbytes


def test_hdf5_from_cell_ranger_and_plain(tmp_path):
    matrix = scipy.sparse.csc_array(np.c_[RNA, ADT].T)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(matrix, name)
        texts = {"barcodes": CELLS, "features/name": SYMBOLS, "features/feature_type": KINDS}
        for name, values in texts.items():
            file[f"matrix/{name}"] = np.array(values, bytes)
    assert_ten_x(load_views(tmp_path / "a.h5"))
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.update(X1=RNA, X2=ADT, Y=Y)
    assert_dataset(load_views(tmp_path / "b.h5"), [RNA, ADT], Y)


def cells(matrix, rows=slice(None), **columns):
    obs = pd.DataFrame(columns, pd.Index(CELLS, dtype=object))[rows]
    return anndata.AnnData(scipy.sparse.csr_matrix(matrix[rows]), obs)


def test_anndata(tmp_path):
    data = cells(RNA, cell_type=pd.Categorical(TYPES), n_counts=RNA.sum(1))
    data.obsm["protein"], data.layers["log"] = ADT, data.X.log1p()
    data.write_h5ad(tmp_path / "a.h5ad")
    found = load_views(tmp_path / "a.h5ad")
    assert_dataset(found, [RNA], Y)
    assert scipy.sparse.issparse(found.views[0])
    assert found.annotations["n_counts"].tolist() == RNA.sum(1).tolist()
    assert "Not used: log, protein in a.h5ad." in found.notes
    assert_dataset(load_views(tmp_path / "a.h5ad", views=["X", "protein"]), [RNA, ADT], Y)


def test_mudata_from_a_file_and_in_a_fit(tmp_path):
    rna, adt = cells(RNA, cell_type=TYPES), cells(ADT, slice(None, 0, -1))
    adt.var_names = ["CD3", "CD4", "CD8"]
    data = mudata.MuData({"rna": rna, "adt": adt})
    data.obs["donor"] = ["a", "b"] * 6
    data.write(tmp_path / "a.h5mu")
    found = load_views(tmp_path / "a.h5mu")
    assert_dataset(found, [RNA, np.r_[np.full((1, 3), np.nan), ADT[1:]]], Y)
    assert (found.view_names, list(found.annotations)) == (["rna", "adt"], ["donor"])
    model, twin = (AutoMVC(2, methods=[], random_state=0).fit(v) for v in (data, found.views))
    assert (model.view_names_, model.sample_ids_.tolist()) == (["rna", "adt"], CELLS)
    np.testing.assert_array_equal(model.labels_, twin.labels_)


def test_opening_mudata_shows_none_of_its_warnings(tmp_path):
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        mudata.MuData({"rna": cells(RNA)}).write(tmp_path / "a.h5mu")
    with warnings.catch_warnings(record=True, action="always") as caught:
        load_views(tmp_path / "a.h5mu")
        warnings.warn("the user's own", FutureWarning, stacklevel=1)
    assert [str(each.message) for each in caught] == ["the user's own"]


def test_each_sheet_of_a_workbook_is_a_table(tmp_path):
    index = pd.Index([f"{i:03}" for i in range(N)], name="Tube ID")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame(RNA / 8, index).add_prefix("g").to_excel(book, sheet_name="RNA", startrow=2)
        book.sheets["RNA"]["A1"] = "Supplementary table 1"
        protein = pd.DataFrame(ADT, index).add_prefix("p")[::-1].T
        protein.to_excel(book, sheet_name="Protein", startcol=2)
        pd.DataFrame({"class": TYPES, "age": Y + 30}, index).to_excel(book, sheet_name="Clinical")
        pd.DataFrame({"Notes": ["Made in May.", "Do not share."]}).to_excel(
            book, sheet_name="About", index=False
        )
        book.book.create_sheet("Sheet3")
    data = load_views(tmp_path / "a.xlsx")
    assert_dataset(data, [RNA / 8, ADT], Y)
    assert (data.view_names, data.ids.tolist()) == (["RNA", "Protein"], index.tolist())
    assert list(data.annotations) == ["age"]


def test_parquet_with_an_embedding_in_each_cell(tmp_path):
    frame = pd.DataFrame(RNA, pd.Index(CELLS, name="cell")).add_prefix("g").astype("Int64")
    frame.assign(text=list(ADT / 2), label=TYPES).to_parquet(tmp_path / "a.parquet")
    data = load_views(tmp_path / "a.parquet")
    assert_dataset(data, [RNA, ADT / 2], Y)
    assert data.ids.tolist() == CELLS


def test_tensors(tmp_path):
    rna, adt, labels = torch.tensor(RNA), torch.tensor(ADT).bfloat16(), torch.tensor(Y)
    safetensors.torch.save_file({"a": rna, "b": adt, "labels": labels}, tmp_path / "a.safetensors")
    torch.save({"views": [rna.to_sparse(), adt.requires_grad_()], "y": labels}, tmp_path / "b.pt")
    for name in ("a.safetensors", "b.pt"):
        assert_dataset(data := load_views(tmp_path / name), [RNA, ADT], Y)
    assert scipy.sparse.issparse(data.views[0])


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The file's code was run.",)


def test_a_pickled_object_is_not_run(tmp_path):
    torch.save({"x": Trap()}, tmp_path / "a.pt")
    with pytest.raises(InputError, match="could run code"):
        load_views(tmp_path / "a.pt")


@pytest.mark.parametrize(
    "suffix", [".h5ad", ".h5mu", ".h5", ".parquet", ".xlsx", ".safetensors", ".pt", ".csv.gz"]
)
def test_a_damaged_file_gets_one_line(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_bytes(b"not this format")
    with pytest.raises(InputError, match=rf"\A.*a\{suffix}.*damaged.*\Z"):
        load_views(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("suffix", "library", "extra"),
    [(".h5ad", "anndata", "single-cell"), (".xlsx", "openpyxl", "excel")],
)
def test_a_missing_library_names_its_extra(tmp_path, monkeypatch, suffix, library, extra):
    (tmp_path / f"a{suffix}").touch()
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=rf"torch-mvc\[{extra}\]"):
        load_views(tmp_path / f"a{suffix}")
