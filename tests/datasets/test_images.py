import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import seeds
from torch_mvc import InputError
from torch_mvc.datasets import image_views


@given(seeds, st.integers(1, 3), st.integers(1, 100), st.integers(1, 100))
def test_any_size_gives_the_papers_widths(seed, n, height, width):
    images = np.random.default_rng(seed).integers(256, size=(n, height, width), dtype=np.uint8)
    views = image_views(images)
    assert [view.shape for view in views] == [(n, 4096), (n, 3304), (n, 6750)]
    assert all(view.min() >= 0 for view in views)
    for view, last in zip(views, image_views(torch.tensor(images[-1:])), strict=True):
        np.testing.assert_allclose(view[-1:], last, atol=1e-3)


@settings(max_examples=3)
@given(seeds)
def test_intensity_and_lbp_match_a_loop_over_pixels(seed):
    image = np.random.default_rng(seed).integers(6, size=(64, 64))
    ring = (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)
    padded = np.pad(image, 1, mode="edge")
    uniform = [c for c in range(256) if (c ^ (c >> 1 | (c & 1) << 7)).bit_count() <= 2]
    expected = np.zeros((8, 7, 59))
    for y, x in itertools.product(range(64), repeat=2):
        brighter = [padded[y + 1 + dy, x + 1 + dx] >= image[y, x] for dy, dx in ring]
        code = sum(1 << bit for bit in range(8) if brighter[bit])
        expected[y // 8, x * 7 // 64, uniform.index(code) if code in uniform else 58] += 1
    intensity, lbp, _ = image_views([image])
    np.testing.assert_array_equal(intensity[0], image.ravel())
    np.testing.assert_array_equal(lbp[0], expected.ravel())


def test_each_gabor_filter_answers_to_its_own_orientation():
    y, x = np.mgrid[:64, :64]
    angles = np.arange(9)[:, None, None] * np.pi / 9
    gratings = 5 + np.cos(2 * np.pi / 8 * (x * np.cos(angles) + y * np.sin(angles)))
    at_centre = image_views(gratings)[2].reshape(9, 9, 30, 25)[:, :, 15, 12]
    np.testing.assert_array_equal(at_centre.argmax(1), np.arange(9))
    np.testing.assert_allclose(at_centre.diagonal(), 0.5, atol=0.01)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros((2, 8, 8, 3)), "stack of grey levels"),
        (np.zeros((8, 8)), "stack of grey levels"),
        ([np.zeros((8, 8)), np.zeros((9, 9))], "same size"),
        ([np.zeros((8, 8)), np.full((8, 8), np.nan)], "Image 1"),
    ],
)
def test_bad_images_are_named(images, message):
    with pytest.raises(InputError, match=message):
        image_views(images)
