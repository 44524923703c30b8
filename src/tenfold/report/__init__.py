"""A Result as one HTML page, and as Matplotlib plots."""

import lazy_loader

# `tenfold.plots` looks here, and the page must not wait for Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["plots"])
