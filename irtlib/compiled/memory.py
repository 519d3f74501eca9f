"""Arrays that start on a cache line, so that no vector load straddles two."""

import numpy as np

from irtlib.arrays import Floats
from irtlib.compiled.jit import inner


@inner
def aligned_empty(rows: int, columns: int) -> Floats:
    buffer = np.empty(rows * columns + 8)
    skip = -np.int64(buffer.ctypes.data) % 64 // 8
    return buffer[skip : skip + rows * columns].reshape(rows, columns)


@inner
def aligned_zeros(rows: int, columns: int) -> Floats:
    array = aligned_empty(rows, columns)
    array.fill(0.0)
    return array
