"""Working memory that a thread keeps between tiles, as faulting in fresh pages is slow."""

import math
import threading

import numpy as np

from densify._core.arrays import Floats

_CACHE_LINE = 64
_kept = threading.local()


def scratch(name: str, shape: tuple[int, ...]) -> Floats:
    """Uninitialised, and good until the same thread asks for the same name again."""
    size, buffers = math.prod(shape), vars(_kept)
    if len(buffers.get(name, ())) < size:
        memory = np.empty(8 * size + _CACHE_LINE, np.uint8)
        buffers[name] = memory[-memory.ctypes.data % _CACHE_LINE :][: 8 * size].view(float)
    kept: Floats = buffers[name]
    return kept[:size].reshape(shape)
