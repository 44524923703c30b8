import numpy as np
import pytest
from scipy import ndimage

import tenfold
from tenfold.features.augmentation import ImageAugmenter
from tenfold.features.resampling import resampled

STILL = {"rotation": 0, "translation": 0, "scaling": 0, "random_state": 0}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fill", [None, 0, -2.5])
@pytest.mark.parametrize("shape", [(28, 28, 1), (9, 37, 3), (1, 5, 1), (6, 1, 2), (1, 1, 1)])
def test_resampling_is_scipys(shape, fill, dtype, rng):
    images = rng.normal(size=(12, *shape)).astype(dtype)
    maps = np.eye(2, 3) + rng.normal(size=(12, 2, 3)) * [0.5, 0.5, 3]
    maps[0] *= 1e12
    got = resampled(images.reshape(12, -1), shape, maps, fill).reshape(images.shape)
    outside = {"mode": "nearest"} if fill is None else {"mode": "grid-constant", "cval": fill}
    for image, matrix, variant in zip(images, maps, got, strict=True):
        for channel in range(shape[2]):
            expected = ndimage.affine_transform(image[..., channel], matrix, order=1, **outside)
            tolerance = 100 * np.finfo(dtype).eps * (1 if dtype is np.float32 else 10)
            np.testing.assert_allclose(variant[..., channel], expected, atol=tolerance)


def motions(**settings):
    """The affine maps of many variants, read off the middle of an image of its own coordinates."""
    ramps = np.moveaxis(np.mgrid[-10:11, -20:21], 0, -1).astype(float)
    out = ImageAugmenter(**STILL | settings).fit_transform(np.tile(ramps, (1000, 1, 1, 1)))
    middle = out[:, 10, 20]
    return middle, out[:, 11, 20] - middle, out[:, 10, 21] - middle


def test_rotation_is_rigid_about_the_centre_and_fills_its_range():
    middle, down, right = motions(rotation=30)
    np.testing.assert_allclose(middle, 0, atol=1e-12)
    np.testing.assert_allclose(right, down[:, ::-1] * [-1, 1], atol=1e-12)
    np.testing.assert_allclose(np.hypot(*down.T), 1)
    angles = np.degrees(np.arcsin(down[:, 1]))
    np.testing.assert_allclose(np.quantile(angles, [0, 1]), [-30, 30], atol=0.4)


def test_translation_and_scaling_fill_their_ranges():
    middle, _, _ = motions(translation=0.2)
    np.testing.assert_allclose([-middle.min(0), middle.max(0)], [[4.2, 8.2]] * 2, rtol=0.02)
    _, down, right = motions(scaling=0.3)
    np.testing.assert_allclose(down, right[:, ::-1], atol=1e-12)
    np.testing.assert_allclose(np.quantile(1 / down[:, 0], [0, 1]), [0.7, 1.3], atol=0.01)


@pytest.mark.parametrize(
    ("flip", "shares"),
    [(False, [0, 0]), ("horizontal", [0, 0.5]), ("vertical", [0.5, 0]), ("both", [0.5, 0.5])],
)
def test_flips_mirror_half_of_the_images(flip, shares):
    _, down, right = motions(flip=flip)
    signs = np.column_stack([down[:, 0], right[:, 1]])
    np.testing.assert_array_equal(abs(signs), 1)
    np.testing.assert_allclose((signs < 0).mean(0), shares, rtol=0.1)


@pytest.mark.parametrize("background", [0, 255, -0.42])
def test_a_plain_background_stays_plain(background):
    rows = np.full((20, 64), background, np.float32)
    np.testing.assert_array_equal(ImageAugmenter(translation=0.5).augment(rows, 0), rows)


def test_arrays_and_flat_rows_get_the_same_variants(rng):
    images = rng.integers(256, size=(5, 6, 7, 3), dtype=np.uint8)
    variants = ImageAugmenter(random_state=1).fit_transform(images)
    flat = ImageAugmenter((6, 7, 3), random_state=1).fit_transform(images.reshape(5, -1))
    np.testing.assert_array_equal(variants, flat.reshape(images.shape))
    grey = ImageAugmenter(random_state=1).fit_transform(list(images[..., 2]))
    np.testing.assert_array_equal(grey, variants[..., 2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_augment_depends_on_the_rows_and_the_seed_alone(dtype, rng):
    rows = rng.random((1500, 784)).astype(dtype)
    before, seed = rows.copy(), 2**63 - 1
    expected = ImageAugmenter((28, 28)).augment(rows, seed)
    with tenfold.thread_limit(1):
        got = ImageAugmenter(random_state=5).augment(np.asfortranarray(rows), seed)
    assert got.flags.c_contiguous
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(rows, before)
    assert (ImageAugmenter().augment(rows, 1) != expected).any(axis=1).all()
    assert ImageAugmenter().augment(rows[:0], 1).shape == (0, 784)


def test_a_shape_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"\(28, 28\) has 784 values, but X holds rows of 28"):
        ImageAugmenter((28, 28)).augment(np.zeros((3, 28)), 0)
    with pytest.raises(ValueError, match="flat rows of float32 or float64"):
        ImageAugmenter().augment(np.zeros((3, 4), int), 0)
    fitted = ImageAugmenter().fit(np.zeros((3, 4, 6)))
    with pytest.raises(ValueError, match=r"images of shape \(6, 4\)"):
        fitted.transform(np.zeros((3, 6, 4)))
    fitted.image_shape_ = (-4, -6, 1)
    with pytest.raises(ValueError, match="'shape' parameter"):
        fitted.transform(np.zeros((3, 24)))
    with pytest.warns(UserWarning, match="no square image"):
        ImageAugmenter().fit(np.zeros((3, 24)))
