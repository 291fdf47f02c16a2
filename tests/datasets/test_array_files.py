"""load_views on MATLAB, NumPy and Matrix Market files, and on folders of images."""

import itertools

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.helpers import assert_dataset, seeds
from torch_mvc import InputError
from torch_mvc.datasets import image_views, load_views

N = 12
rng = np.random.default_rng(0)
A, B, C = (rng.normal(size=(N, width)) for width in (5, 7, 20))
Y = np.arange(N) % 3
PRESENT = np.ones((N, 2), np.uint8)
PRESENT[[1, 4, 7], [0, 0, 1]] = 0


def cell(*parts):
    result = np.empty(len(parts), object)
    for i, part in enumerate(parts):
        result[i] = part
    return result


def without(views, fill):
    return [np.where(has[:, None], view, fill) for view, has in zip(views, PRESENT.T, strict=True)]


def save_v73(path, variables):
    """MATLAB's HDF5 layout: transposed arrays, a class attribute, and references for a cell."""

    numbers = itertools.count()

    def write(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for field, content in value.items():
                write(node, field, content)
        elif scipy.sparse.issparse(value):
            node, kind, value = group.create_group(name), "double", value.tocsc()
            node.update(data=value.data, ir=value.indices, jc=value.indptr)
            node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        elif np.asarray(value).dtype == object:
            refs = group.file.require_group("#refs#")
            links = [[write(refs, str(next(numbers)), part).ref] for part in value]
            node, kind = group.create_dataset(name, data=links, dtype=h5py.ref_dtype), "cell"
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=[[ord(c)] for c in value]), "char"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T * 1.0), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            write(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(params=[scipy.io.savemat, save_v73], ids=["v5", "v7.3"])
def mat(request, tmp_path):
    def load(variables, **options):
        request.param(tmp_path / "data.mat", variables)
        return load_views(tmp_path / "data.mat", **options)

    return load


LABELS = {
    "from 1": lambda y: y + 1,
    "column": lambda y: y[:, None] * 10,
    "one-hot": lambda y: np.eye(3)[y],
    "one-hot in ±1": lambda y: 2 * np.eye(3)[y].T - 1,
    "text": lambda y: cell(*(["ant", "bee", "cow"][each] for each in y)),
    "cell for each view": lambda y: cell(y, y),
    "column for each view": lambda y: np.column_stack([y, y]),
}


@given(
    seeds,
    st.sampled_from(["cell", "numbered", "named", "struct"]),
    st.sampled_from(list(LABELS)),
    st.data(),
)
def test_any_matlab_layout(mat, seed, layout, encoding, data):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(8, 20))
    views = [
        rng.normal(size=(n, width)) for width in rng.choice([3, 4, 25, 40], rng.integers(1, 4))
    ]
    labels = rng.permutation(np.arange(n) % 3)
    forms = st.sampled_from(
        [np.asarray, np.transpose, scipy.sparse.csc_array, lambda v: scipy.sparse.csc_array(v.T)]
    )
    stored = [data.draw(forms)(view) for view in views]
    variables = {
        "cell": {"fea": cell(*stored)},
        "numbered": {f"X{9 + v}": view for v, view in enumerate(stored)},
        "named": dict(zip(["audio", "text", "video"], stored, strict=False)),
        "struct": {"set": {"views": cell(*stored)}},
    }[layout]
    name = data.draw(st.sampled_from(["Y", "gt", "gnd", "trueLabel", "y0", "class_id"]))
    assert_dataset(mat(variables | {name: LABELS[encoding](labels), "k": 3}), views, labels)


@pytest.mark.parametrize(
    ("variables", "views", "labels"),
    [
        ({"X": cell(A, B), "a": A, "b": B, "Y": Y}, [A, B], Y),
        ({"X": cell(A.T, B.T)}, [A, B], None),
        ({"X": A, "Y": B}, [A, B], None),
        ({"X": cell(A, B), "species": Y}, [A, B], Y),
        ({"X": cell(A, B[:, :1]), "Y": Y % 2 * 2 - 1}, [A, B[:, :1]], Y % 2),
        ({"X1": A, "X2": B, "folds": np.ones((4, 9))}, [A, B], None),
        ({"X": cell(A, B), "copy": cell(A, B), "Y": Y, "onehot_labels": np.eye(3)[Y]}, [A, B], Y),
        ({"X": cell(cell(A, B), Y[:, None]), "gt": Y}, [A, B], Y),
        ({"X": cell(A, B), "age": Y + 30}, [A, B], None),
        ({"a": A.T, "b": B.T, "c": C[:, :N].T, "y": Y}, [A, B, C[:, :N]], Y),
        ({"X": cell(A, B), "Y": Y, "class_names": cell("ant", "bee", "cow")}, [A, B], Y),
        ({"X": cell(np.c_[A, Y + 1], B), "Y": Y}, [A, B], Y),
        ({"K": np.dstack([A @ A.T, B @ B.T]), "Y": Y}, [A @ A.T, B @ B.T], Y),
        ({"X": cell(A, B), "is_train": Y % 2}, [A, B], None),
        ({"X1": A, "X2": B, "numClass": 3, "folds": np.tile(np.arange(N), (4, 1))}, [A, B], None),
        (
            {"X": cell(A, B), "id": scipy.sparse.csc_array(np.arange(N)[:, None] * 1.0)},
            [A, B],
            None,
        ),
        ({"X": cell(A[:1], B[:1])}, [A[:1], B[:1]], None),
        (
            {"X": cell(*without([A, B], 0)), "folds": cell(1 - PRESENT, PRESENT)},
            without([A, B], np.nan),
            None,
        ),
    ],
)
def test_what_shapes_and_names_settle(mat, variables, views, labels):
    assert_dataset(mat(variables), views, labels)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "mask",
    [
        {"ind": PRESENT},
        {"W": PRESENT.T},
        {"gaps": 1 - PRESENT},
        {"mask1": PRESENT[:, 0], "mask2": PRESENT[:, 1]},
        {"index": cell(*(np.flatnonzero(has) + 1 for has in PRESENT.T))},
    ],
    ids=list,
)
def test_masks_become_rows_of_nan(mat, mask, sparse):
    a, b = map(scipy.sparse.csc_array if sparse else np.asarray, without([A, B], 0))
    assert_dataset(mat({"a": a, "b": b, "Y": Y} | mask), without([A, B], np.nan), Y)


def test_rows_of_nan_go_before_a_mask_that_disagrees(mat):
    views = without([A, B], np.nan)
    assert_dataset(mat({"X": cell(*views), "status": PRESENT[::-1]}), views, None)


@pytest.mark.parametrize(
    ("variables", "options", "views", "labels"),
    [
        ({"X": cell(A, -A)}, {"samples": "rows"}, [A, -A], None),
        ({"X": cell(A, -A)}, {"samples": "columns"}, [A.T, -A.T], None),
        ({"X": C[:, :N]}, {"samples": "columns"}, [C[:, :N].T], None),
        ({"X": cell(A, B), "X_noisy": cell(-A, -B)}, {"views": "X_noisy"}, [-A, -B], None),
        ({"X": cell(A, B), "gt": Y, "label": Y % 2}, {"labels": "label"}, [A, B], Y % 2),
        ({"X": cell(A, B), "Y": A[:, 0]}, {"labels": False}, [A, B], None),
        ({"a": A, "b": B, "T": np.eye(3)[Y]}, {"labels": "T"}, [A, B], Y),
        ({"a": A, "b": B, "age": C[:, 0]}, {"views": ["age", "b"]}, [C[:, :1], B], None),
        ({"a": A, "b": B, "c": C[:9, :9], "y": Y}, {"views": ["b", "a"]}, [B, A], Y),
        ({"a": A, "b": B, "M": PRESENT}, {"present": "M"}, without([A, B], np.nan), None),
        ({"a": A, "b": B, "M": 1 - PRESENT}, {"missing": "M"}, without([A, B], np.nan), None),
        ({"a": A, "b": B, "M": PRESENT}, {"present": False}, [A, B], None),
        ({"X1": A, "X2": B, "M1": A > 0, "M2": B > 0}, {"views": ["X1", "X2"]}, [A, B], None),
        ({"X": cell(cell(A, B), Y[:, None])}, {"labels": "X{3}"}, [A, B], Y),
        ({"a": A, "b": B, "t": np.ones((2, 3, 4))}, {"ignore": ["t"]}, [A, B], None),
    ],
)
def test_two_readings_stop_and_name_the_option(mat, variables, options, views, labels):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        mat(variables)
    assert_dataset(mat(variables, **options), views, labels)


def test_ids_and_the_summary(mat, capsys):
    ids = [f"s{i}" for i in range(N)]
    data = mat(
        {"X": cell(A, B, C), "Y": LABELS["text"](Y), "ids": cell(*ids), "W": A}, views=[2, 0]
    )
    assert (data.ids.tolist(), data.class_names) == (ids, ["ant", "bee", "cow"])
    assert capsys.readouterr().out.splitlines() == [
        "data.mat: 12 samples, 3 classes; views X{3} (20), X{1} (5)",
        "  Ids: ids in data.mat.",
        "  Labels: Y in data.mat. The classes are ant, bee, cow.",
        "  Not used: W in data.mat.",
    ]


def test_a_folder_with_one_file_per_view(tmp_path):
    np.save(tmp_path / "view2.npy", A)
    scipy.io.savemat(tmp_path / "view10.mat", {"fea": B.T, "gnd": Y})
    scipy.io.mmwrite(tmp_path / "view11.mtx", scipy.sparse.coo_array(C.T))
    scipy.sparse.save_npz(tmp_path / "view12.npz", scipy.sparse.csr_array(A))
    np.savetxt(tmp_path / "view13.txt", B)
    np.save(tmp_path / "labels.npy", Y)
    for name in ("README.txt", ".hidden.npy", "notes.pdf"):
        (tmp_path / name).write_text("not data")
    data = load_views(tmp_path)
    assert_dataset(data, [A, B, C, A, B], Y)
    assert data.view_names == ["view2", "view10", "view11", "view12", "view13"]
    files = [tmp_path / "view12.npz", tmp_path / "view2.npy"]
    assert_dataset(load_views(files, labels=tmp_path / "labels.npy"), [A, A], Y)
    assert_dataset(load_views(tmp_path, views=["view10"], labels=False), [B], None)


def test_numpy_archives(tmp_path):
    np.savez(tmp_path / "a.npz", view_0=A, view_1=-A, n_views=2, labels=np.array(list("xyz"))[Y])
    assert_dataset(load_views(tmp_path / "a.npz"), [A, -A], Y)
    np.savez(tmp_path / "no_labels.npz", A[:1], B[:1])
    assert_dataset(load_views(tmp_path / "no_labels.npz"), [A[:1], B[:1]], None)


@pytest.mark.parametrize("in_one_file", [False, True])
def test_arrays_with_ids_are_aligned(tmp_path, in_one_file):
    ids, rows = np.array([f"s{i}" for i in range(N)]), np.arange(N)[:0:-1]
    second = scipy.sparse.csc_array(B[rows].T)
    if in_one_file:
        np.savez(tmp_path / "all.npz", a=A, a_ids=ids, b=B[rows], b_ids=ids[rows])
    else:
        np.savez(tmp_path / "a.npz", X=A, ids=ids)
        scipy.io.savemat(tmp_path / "b.mat", {"X": second, "names": cell(*ids[rows])})
    data = load_views(tmp_path)
    assert_dataset(data, [A, np.r_[np.full((1, 7), np.nan), B[1:]]], None)
    assert data.ids.tolist() == ids.tolist()


@pytest.mark.parametrize("name", ["b_ids.txt", "b_barcodes.tsv"])
def test_a_matrix_may_have_its_ids_in_a_file_beside_it(tmp_path, name):
    ids = np.array([f"s{i}" for i in range(N)])
    np.savez(tmp_path / "a.npz", X=A, ids=ids)
    scipy.io.mmwrite(tmp_path / "b.mtx", scipy.sparse.coo_array(B[::-1].T))
    np.savetxt(tmp_path / name, ids[::-1], "%s")
    assert_dataset(load_views(tmp_path), [A, B], None)
    np.savetxt(tmp_path / name, ids[1:], "%s")
    with pytest.raises(InputError, match=r"has 11 ids, but b\.mtx is 7 x 12"):
        load_views(tmp_path)


def test_arrays_that_differ_by_a_row_are_not_turned(tmp_path):
    np.save(tmp_path / "a.npy", A)
    np.save(tmp_path / "b.npy", A[1:])
    with pytest.raises(InputError, match=r"a\.npy is 12 x 5, b\.npy is 11 x 5"):
        load_views(tmp_path)


def test_a_pickle_is_not_opened(tmp_path):
    np.savez(tmp_path / "a.npz", X=cell(A, B))
    with pytest.raises(InputError, match="allow_pickle"):
        load_views(tmp_path / "a.npz")


@pytest.mark.parametrize("suffix", [".mat", ".npy", ".npz", ".mtx"])
@given(st.floats(0, 0.9))
def test_a_truncated_file_gets_one_line(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    writers = {".npy": np.save, ".npz": np.savez, ".mtx": scipy.io.mmwrite}
    writers.get(suffix, lambda file, view: scipy.io.savemat(file, {"X": view}))(path, C)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"\A.*cut\{suffix}.*\Z"):
        load_views(path, samples="rows")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("none.mat", {}, "does not exist"),
        ("a.pdf", {}, "nor of the types"),
        ("empty", {}, "has no images, and no file"),
        ("a.npy", {"views": ["b"]}, "views=b names nothing. There are: a"),
        ("a.npy", {"ignore": "typo"}, "ignore=typo names nothing"),
        ("a.npy", {"views": [1]}, "from 0 to 0"),
        ("a.npy", {"labels": "y"}, "labels=y names nothing"),
        ("a.npy", {"id_column": "key"}, "id_column=key names nothing"),
        ("a.npy", {"categorical": "sex"}, "categorical=sex names nothing"),
        ("a.npy", {"samples": {"b": "rows"}}, "samples=b names nothing"),
        ("a.npy", {"id_pattern": "("}, "no regular expression"),
        ("a.npy", {"samples": "cols"}, "samples must be one of"),
    ],
)
def test_mistakes_are_named(tmp_path, name, options, message):
    np.save(tmp_path / "a.npy", A)
    (tmp_path / "a.pdf").touch()
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=message):
        load_views(tmp_path / name, **options)


def test_a_folder_of_images(tmp_path):
    images = rng.integers(256, size=(4, 64, 64), dtype=np.uint8)
    names = ["cats/2.png", "cats/10.pgm", "dogs/a.bmp", "dogs/b.TIF"]
    for name, image, mode in zip(names, images, ["L", "L", "RGB", "I"], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(image).convert(mode).save(tmp_path / name)
    data = load_views(tmp_path)
    assert_dataset(data, image_views(images), [0, 0, 1, 1])
    assert (data.ids.tolist(), data.class_names) == (names, ["cats", "dogs"])

    Image.new("RGB", (90, 30), "white").save(tmp_path / "dogs" / "wide.jpg")
    data = load_views(tmp_path / "dogs")
    assert (data.n_samples, data.labels, data.views[0][2].min()) == (3, None, 255)
    (tmp_path / "dogs" / "broken.png").write_text("no image")
    with pytest.raises(InputError, match=r"broken\.png"):
        load_views(tmp_path)
