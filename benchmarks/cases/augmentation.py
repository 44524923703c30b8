"""Random affine variants of images, beside SciPy's bilinear resampling of each in turn."""

import math
from functools import partial

import numpy as np

from benchmarks.case import HELD_OUT_ROWS, Case


def images(n_images, shape, dtype):
    n_rows = n_images + HELD_OUT_ROWS
    pixels = np.random.default_rng(0).random((n_rows, math.prod(shape)), dtype)
    return pixels, np.zeros(n_rows)


def with_scipy(shape, rows, seed):
    from scipy.ndimage import affine_transform

    size = np.array(shape[:2])
    centre = (size - 1) / 2
    draws = np.random.default_rng(seed).uniform(-1, 1, (len(rows), 6))
    angle, scale = np.radians(12) * draws[:, 0], 1 + 0.1 * draws[:, 1]
    cos, sin = np.cos(angle) / scale, np.sin(angle) / scale
    matrices = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    offsets = centre - np.einsum("nij,nj->ni", matrices, centre + 0.08 * size * draws[:, 2:4])
    old = rows.reshape(len(rows), *size, -1)
    new = np.empty_like(old)
    for i, channel in np.ndindex(len(rows), old.shape[3]):
        plane = np.s_[i, :, :, channel]
        affine_transform(
            old[plane], matrices[i], offsets[i], output=new[plane], order=1, mode="nearest"
        )
    return new.reshape(rows.shape)


def augmenter(shape, library):
    if library == "scipy":
        return partial(with_scipy, shape)
    from tenfold import ImageAugmenter

    return ImageAugmenter(shape).augment


def case(name, n_images, shape, dtype, **options):
    return Case(
        name,
        " × ".join(f"{n:,}" for n in (n_images, *shape)),
        partial(images, n_images, shape, dtype),
        partial(augmenter, shape),
        ("scipy",),
        job="transform",
        work=lambda augment, X, _: augment(X, 0),
        quality=lambda out, *_: out[:100].std(),
        **options,
    )


CASES = [
    case("augmentation, grey", 10_000, (28, 28), "float32"),
    case("augmentation, colour", 2_000, (32, 32, 3), "float32", extra=True),
    case("augmentation, one batch", 100, (28, 28), "float64", extra=True),
]
