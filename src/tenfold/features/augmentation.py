"""Random variants of images, to train on."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite

from tenfold.core import params
from tenfold.core.arrays import Array
from tenfold.core.checks import check_features, draw_seed
from tenfold.core.warning import warn
from tenfold.features.resampling import resampled

Shape = tuple[int, int, int]

# Whether the y axis and the x axis may be reversed.
_FLIPS = {False: (0, 0), True: (0, 1), "horizontal": (0, 1), "vertical": (1, 0), "both": (1, 1)}
_SHAPE = params.Rule(
    lambda x: params.list_of(params.integer(1)).allows(x) and len(x) in (2, 3),
    "(height, width) or (height, width, channels)",
)
# Positions within an image and its border are 32-bit integers.
_MOST_PIXELS = 2**31 - 1


class ImageAugmenter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A random variant of each image: flipped, scaled and rotated about its centre c, then moved.

    The point p goes to c + t + s R(θ) F (p - c), and the four are done in one bilinear resampling.
    Images come as an array (n, height, width[, channels]) or as flat rows, and return alike.

    Give it to a network as `augmenter`, which draws fresh variants of the training rows in each
    epoch. As a step of a pipeline it would also distort the images that are to be predicted.

    Parameters
    ----------
    shape : (height, width) or (height, width, channels), default=None
        Of the image in a flat row, whose channels vary fastest. None takes it to be a grey square,
        or failing that, with a warning, a single line of pixels.
    rotation : float, default=12
        The largest angle θ either way, in degrees.
    translation : float, default=0.08
        The largest move t either way, as a share of the height and of the width.
    scaling : float, default=0.1
        The factor s is between 1 - scaling and 1 + scaling.
    flip : False, "horizontal", "vertical" or "both", default=False
        Mirror half of the images left to right (also True), top to bottom, or each independently.
    fill_value : float, default=None
        What comes in from outside the picture. None repeats the edge, which suits any background.
    random_state : int or RandomState, default=None
        With an integer, every call of `transform` makes the same draws.

    Attributes
    ----------
    image_shape_ : (height, width, channels)
    """

    _rules: ClassVar = {
        "shape": params.NONE | _SHAPE,
        "rotation": params.number(0, 180, "[]"),
        "translation": params.number(0, 1, "[]"),
        "scaling": params.number(0, 1),
        "flip": params.one_of(*_FLIPS),
        "fill_value": params.NONE | params.number(-math.inf, ends="()"),
        "random_state": params.SEED,
    }

    def __init__(
        self,
        shape: tuple[int, ...] | None = None,
        *,
        rotation: float = 12.0,
        translation: float = 0.08,
        scaling: float = 0.1,
        flip: bool | str = False,
        fill_value: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.rotation = rotation
        self.translation = translation
        self.scaling = scaling
        self.flip = flip
        self.fill_value = fill_value
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Note the images' shape."""
        params.check_params(self, self._rules)
        _, own_shape = self._flattened(X, reset=True)
        declared = own_shape[1:] if self.shape is None and len(own_shape) > 2 else self.shape
        self.image_shape_ = _image_shape(declared, own_shape[1:])
        return self

    def transform(self, X: ArrayLike) -> Array:
        """One variant of each image, as float32 if X is, and otherwise as float64."""
        params.check_params(self, self._rules)
        rows, own_shape = self._flattened(X, reset=False)
        shape = _image_shape(self.image_shape_, own_shape[1:])
        return self._variants(rows, shape, draw_seed(self.random_state)).reshape(own_shape)

    def augment(self, rows: Array, seed: int) -> Array:
        """Variants of flat rows of floats, drawn from `seed` alone. It needs no `fit`."""
        params.check_params(self, self._rules)
        rows = np.asarray(rows)
        if rows.ndim != 2 or rows.dtype not in (np.float32, np.float64):
            raise ValueError(
                f"augment takes flat rows of float32 or float64; got {rows.dtype} of shape "
                f"{rows.shape}. Use fit_transform for other images."
            )
        return self._variants(rows, _image_shape(self.shape, rows.shape[1:]), seed)

    def _flattened(self, X: Any, *, reset: bool) -> tuple[Array, tuple[int, ...]]:
        """X as checked rows, and the shape that it came in."""
        X = X if hasattr(X, "shape") else np.asarray(X)
        flat = np.reshape(X, (len(X), math.prod(X.shape[1:]))) if len(X.shape) in (3, 4) else X
        rows = check_features(self, flat, reset=reset)
        assert_all_finite(rows, input_name="X")
        return rows, tuple(X.shape)

    def _variants(self, rows: Array, shape: Shape, seed: int) -> Array:
        return resampled(rows, shape, self._maps(len(rows), shape, seed), self.fill_value)

    def _maps(self, n_images: int, shape: Shape, seed: int) -> Array:
        """Where each new pixel q comes from: c + F R(-θ) (q - c - t) / s, as a 2 × 3 matrix."""
        draws = np.random.default_rng(seed).uniform(-1, 1, (n_images, 6))
        size = np.array(shape[:2])
        centre = (size - 1) / 2
        angle = math.radians(self.rotation) * draws[:, 0]
        scale = 1 + float(self.scaling) * draws[:, 1]
        move = float(self.translation) * size * draws[:, 2:4]
        mirror = np.where(draws[:, 4:] * _FLIPS[self.flip] < 0, -1, 1)
        cos, sin = np.cos(angle) / scale, np.sin(angle) / scale
        maps = np.empty((n_images, 2, 3))
        linear = maps[:, :, :2]
        linear[:] = np.stack([cos, sin, -sin, cos], 1).reshape(-1, 2, 2) * mirror[:, :, None]
        maps[:, :, 2] = centre - np.einsum("nij,nj->ni", linear, centre + move)
        return maps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        # An image's variant depends on its place among the rows.
        tags.non_deterministic = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _image_shape(declared: Any, given: tuple[int, ...]) -> Shape:
    """The declared shape in full, if it fits images or flat rows of the `given` shape."""
    if declared is None:
        declared = _guessed_shape(given[0])
    _SHAPE.check("shape", declared, "ImageAugmenter")
    height, width, channels = (*map(int, declared), 1)[:3]
    n_values = height * width * channels
    if given != (n_values,) and (len(given) == 1 or (*given, 1)[:3] != (height, width, channels)):
        found = f"rows of {given[0]}" if len(given) == 1 else f"images of shape {given}"
        raise ValueError(
            f"An image of shape {tuple(map(int, declared))} has {n_values} values, but X holds "
            f"{found}. Set ImageAugmenter's shape to (height, width) or (height, width, channels)."
        )
    if (height + 2) * (width + 2) > _MOST_PIXELS:
        raise ValueError(f"An image of {height} × {width} is too large; cut it into tiles.")
    return height, width, channels


def _guessed_shape(n_values: int) -> tuple[int, int]:
    side = math.isqrt(n_values)
    if side * side == n_values:
        return side, side
    warn(
        f"A row of {n_values} values is no square image, and is taken as one line of pixels. "
        "Set ImageAugmenter's shape to (height, width) or (height, width, channels)."
    )
    return 1, n_values
