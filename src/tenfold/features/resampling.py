"""Bilinear resampling of images under affine maps."""

import numpy as np

from tenfold.core.arrays import Array
from tenfold.core.shards import row_ranges
from tenfold.native.jit import inline, kernel, unsigned
from tenfold.native.simd import clamp
from tenfold.native.threads import parallel_map

# A block is copied and then resampled while it is still in the cache.
_BLOCK_CELLS = 1 << 17


def resampled(rows: Array, shape: tuple[int, int, int], maps: Array, fill: float | None) -> Array:
    """New rows, in which pixel (y, x) of image i is the old image at `maps[i] @ (y, x, 1)`.

    Each row holds an image of `shape`: height, width and channels. The maps are finite. Beyond its
    edge an image holds `fill`, or for None the nearest pixel.
    """
    height, width, channels = shape
    out = np.empty(rows.shape, rows.dtype)
    images = out.reshape(len(rows), height, width * channels)
    step = max(1, _BLOCK_CELLS // rows.shape[1])

    def work(span: tuple[int, int]) -> None:
        framed = np.full((channels, (height + 2) * (width + 2)), fill or 0, rows.dtype)
        corners, shares = np.empty(width, np.int32), np.empty((2, width), rows.dtype)
        for start in range(*span, step):
            block = slice(start, min(start + step, span[1]))
            out[block] = rows[block]
            _resample(images[block], maps[block], fill is None, framed, corners, shares)

    parallel_map(work, row_ranges(*rows.shape))
    return out


@kernel
def _resample(
    images: Array, maps: Array, repeats_edge: bool, framed: Array, corners: Array, shares: Array
) -> None:
    channels, height = len(framed), images.shape[1]
    for i in range(len(images)):
        _frame(images[i], framed, len(corners), repeats_edge)
        for y in range(height):
            _locate(maps[i], y, height, corners, shares)
            for channel in range(channels):
                _blend(framed[channel], corners, shares, images[i, y], channel, channels)


@inline
def _frame(image: Array, framed: Array, width: int, repeats_edge: bool) -> None:
    """Copy each channel inside a border of one pixel, which stands for all that is outside."""
    channels, height, stride = len(framed), len(image), width + 2
    for channel in range(channels):
        plane = framed[channel]
        for y in range(height):
            line = plane[(y + 1) * stride :]
            for x in range(width):
                line[x + 1] = image[y, unsigned(x * channels + channel)]
            if repeats_edge:
                line[0], line[width + 1] = line[1], line[width]
        if repeats_edge:
            last = plane[height * stride :]
            for x in range(stride):
                plane[x], last[unsigned(stride + x)] = plane[unsigned(stride + x)], last[x]


@inline
def _locate(matrix: Array, y: int, height: int, corners: Array, shares: Array) -> None:
    """For each pixel of line y, the framed pixel above and left of its source, and how far off."""
    width = len(corners)
    first_y, step_y = matrix[0, 0] * y + matrix[0, 2] + 1, matrix[0, 1]
    first_x, step_x = matrix[1, 0] * y + matrix[1, 2] + 1, matrix[1, 1]
    for x in range(width):
        source_y = clamp(first_y + step_y * np.int32(x), 0.0, height + 1.0)
        source_x = clamp(first_x + step_x * np.int32(x), 0.0, width + 1.0)
        top, left = np.floor(clamp(source_y, 0.0, height)), np.floor(clamp(source_x, 0.0, width))
        corners[x] = np.int32(top * (width + 2) + left)
        shares[0, x], shares[1, x] = source_y - top, source_x - left


@inline
def _blend(
    plane: Array, corners: Array, shares: Array, line: Array, channel: int, channels: int
) -> None:
    """Interpolate as a + t (b - a), which keeps a plain background exactly as it is."""
    above, below = plane, plane[len(corners) + 2 :]
    for x in range(len(corners)):
        left, right = unsigned(corners[x]), unsigned(corners[x] + 1)
        upper = above[left] + shares[1, x] * (above[right] - above[left])
        lower = below[left] + shares[1, x] * (below[right] - below[left])
        line[unsigned(x * channels + channel)] = upper + shares[0, x] * (lower - upper)
