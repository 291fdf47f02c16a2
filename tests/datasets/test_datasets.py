import functools
import gzip
import hashlib
import http.server
import subprocess
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pooch
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from tests.helpers import seeds
from torch_mvc import InputError
from torch_mvc.datasets import fashion, load_dataset, registry
from torch_mvc.datasets.download import Source, fetch
from torch_mvc.metrics import evaluate


def sha256(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("TORCH_MVC_DATA", raising=False)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def server(tmp_path, cache, monkeypatch):
    """A local HTTP server with one file, described by `server.source`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    (folder / "a.mat").write_bytes(b"right")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        httpd.folder, httpd.url = folder, f"http://127.0.0.1:{httpd.server_port}"
        httpd.source = Source("a.mat", f"{httpd.url}/a.mat", sha256(b"right"))
        yield httpd
        httpd.shutdown()


def test_a_file_is_downloaded_once(server, cache):
    assert fetch(server.source).read_bytes() == b"right"
    (server.folder / "a.mat").unlink()
    assert list(cache.iterdir()) == [fetch(server.source)]


def test_a_file_inside_an_archive(server, cache):
    with zipfile.ZipFile(server.folder / "code.zip", "w") as archive:
        archive.writestr("data/inner.mat", b"right")
    source = replace(server.source, url=f"{server.url}/code.zip", archive_member="data/inner.mat")
    assert fetch(source).read_bytes() == b"right"
    assert list(cache.iterdir()) == [cache / "a.mat"]


def test_git_blob_checksum(server):
    blob = subprocess.check_output(["git", "hash-object", server.folder / "a.mat"], text=True)
    path = fetch(replace(server.source, checksum=f"git-blob-sha1:{blob.strip()}"))
    assert path.read_bytes() == b"right"
    with pytest.raises(InputError, match="checksum"):
        fetch(replace(server.source, checksum="git-blob-sha1:" + "0" * 40))


def test_a_wrong_download_is_not_kept(server, cache):
    (server.folder / "a.mat").write_bytes(b"wrong")
    with pytest.raises(InputError, match="checksum"):
        fetch(server.source)
    assert not list(cache.iterdir())


def test_the_data_folder_comes_first_and_is_never_written(server, tmp_path, cache, monkeypatch):
    monkeypatch.setenv("TORCH_MVC_DATA", str(tmp_path))
    assert fetch(server.source) == cache / "a.mat"
    (tmp_path / "a.mat").write_bytes(b"right")
    assert fetch(server.source) == tmp_path / "a.mat"
    (tmp_path / "a.mat").write_bytes(b"my own file")
    with pytest.raises(InputError, match="not the expected file"):
        fetch(server.source)
    assert (tmp_path / "a.mat").read_bytes() == b"my own file"


def test_offline_error_gives_the_url_and_the_place(server, cache):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError) as error:
        fetch(server.source)
    assert server.source.url in str(error.value)
    assert str(cache / "a.mat") in str(error.value)


@pytest.fixture
def register(tmp_path, monkeypatch):
    """A function that saves MATLAB variables as the benchmark "toy"."""

    def save(variables, **description):
        path = tmp_path / "toy.mat"
        scipy.io.savemat(path, variables)
        source = Source(path.name, "unused", sha256(path.read_bytes()))
        toy = registry.Benchmark(source, credit="", **description)
        monkeypatch.setattr(registry, "benchmarks", lambda: {"toy": toy})

    monkeypatch.setenv("TORCH_MVC_DATA", str(tmp_path))
    return save


@given(seeds, st.booleans(), st.sampled_from(["y", "Y", "gt"]), st.sampled_from([(1, 2), (2, 1)]))
def test_layouts_of_benchmark_files(register, seed, in_columns, label_name, cell_shape):
    rng = np.random.default_rng(seed)
    views, labels = [rng.random((6, 3)), rng.random((6, 9))], rng.permutation(6) % 2
    cell = np.empty(2, object)
    cell[0], cell[1] = (view.T if in_columns else view for view in views)
    variables = {"X": cell.reshape(cell_shape), label_name: labels + 1}
    register(variables, n_samples=6, widths=[3, 9], n_classes=2)
    data = load_dataset("toy")
    np.testing.assert_array_equal(np.hstack(data.views), np.hstack(views))
    np.testing.assert_array_equal(data.labels, labels)


def test_raw_images_come_out_upright(register):
    images = np.random.default_rng(0).integers(256, size=(3, 64, 64))
    columns = np.column_stack([image.ravel(order="F") for image in images])
    register(
        {"fea": columns, "gnd": [1, 2, 2]}, n_samples=3, widths=[4096], n_classes=2, image_side=64
    )
    np.testing.assert_array_equal(load_dataset("toy").views[0], images.reshape(3, -1))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"fea": np.ones((3, 4)), "gnd": [1, 2, 2]}, r"should hold views \[\(3, 5\)\]"),
        ({"other": 1}, "no matrix of features"),
    ],
)
def test_a_file_of_another_shape_is_refused(register, variables, message):
    register(variables, n_samples=3, widths=[5], n_classes=2)
    with pytest.raises(InputError, match=message):
        load_dataset("toy")


@pytest.mark.parametrize("name", ["orl", *registry.benchmarks()])
def test_real_files_have_labels_that_fit_their_rows(load_benchmark, name):
    data = load_benchmark(name)
    points = np.hstack([view / np.abs(view).max() for view in data.views])[::3]
    labels = data.labels[::3]
    means = np.array([points[labels == c].mean(0) for c in range(data.n_classes)])
    explained = means[labels].var(0).sum() / points.var(0).sum()
    assert explained > 1.1 * (data.n_classes - 1) / (len(labels) - 1)  # what chance explains
    assert len(data.view_names) == len(data.views)


def test_reuters_has_three_languages_unless_asked(load_benchmark):
    assert len(load_benchmark("reuters").views) == 3
    assert load_dataset("reuters", views=[4, 0]).view_names == ["italian", "english"]


def test_synthetic_is_seeded_and_needs_all_its_views():
    data = load_dataset("synthetic", n_samples=2000)
    assert [view.shape for view in data.views] == [(2000, 256)] * 3
    np.testing.assert_array_equal(data.views, load_dataset("synthetic", n_samples=2000).views)
    assert (data.labels != load_dataset("synthetic", n_samples=2000, seed=1).labels).any()

    def accuracy(points):
        return evaluate(data.labels, KMeans(20, n_init=5, random_state=0).fit_predict(points))[
            "acc"
        ]

    assert max(map(accuracy, data.views)) < 0.9 < accuracy(np.hstack(data.views))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mnist", {}, "Unknown dataset 'mnist'. Choose from .*msrc"),
        ("orl", {"n_samples": 9}, "no option 'n_samples'"),
        ("synthetic", {"size": 9}, "no option 'size'"),
        ("synthetic", {"n_samples": 9}, "20 clusters in 9 samples"),
        ("synthetic", {"views": [3]}, "from 0 to 2"),
        ("synthetic", {"views": 1}, "from 0 to 2"),
    ],
)
def test_bad_requests_are_named(name, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(name, **options)


def test_fashion_is_read_however_its_files_were_compressed(tmp_path, cache, monkeypatch):
    images = np.zeros((3, 28, 28), np.uint8)
    images[1, :, 14:], images[2, 14:] = 255, 255  # an upright edge, and a level one
    contents = {
        "train-images-idx3": bytes(16) + images[:2].tobytes(),
        "t10k-images-idx3": bytes(16) + images[2:].tobytes(),
        "train-labels-idx1": bytes([*[0] * 8, 7, 8]),
        "t10k-labels-idx1": bytes([*[0] * 8, 9]),
    }
    for level, (name, content) in enumerate(contents.items()):
        (tmp_path / f"{name}-ubyte.gz").write_bytes(gzip.compress(content, level))
        monkeypatch.setitem(fashion.CHECKSUMS, name, hashlib.sha256(content).hexdigest())
    monkeypatch.setenv("TORCH_MVC_DATA", str(tmp_path))

    data = load_dataset("fashion")
    pixels, gradients, profiles = data.views
    assert data.labels.tolist() == [7, 8, 9]
    np.testing.assert_array_equal(pixels, images.reshape(3, -1) / 255)
    np.testing.assert_array_equal(profiles[1], [14] * 28 + [0] * 14 + [28] * 14)
    middle = gradients.reshape(3, 7, 7, 9)[:, 3, 3]
    np.testing.assert_array_equal(middle[:2], [[0] * 9, [8] + [0] * 8])
    assert middle[2, 4:6].sum() == 8

    (tmp_path / "t10k-labels-idx1-ubyte.gz").write_bytes(b"cut short")
    with pytest.raises(InputError, match="is not the expected file"):
        load_dataset("fashion")
