"""Colours for curves that differ by degree."""

import numpy as np
from matplotlib import colormaps


def shades(count: int) -> np.ndarray:
    return colormaps["viridis"](np.linspace(0, 0.9, count))
