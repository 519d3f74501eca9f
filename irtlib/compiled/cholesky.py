"""Solving one item's few equations, where a call to LAPACK would cost more than the arithmetic."""

import math

from irtlib.arrays import Floats
from irtlib.compiled.jit import inner


@inner
def factorise(matrix: Floats, size: int) -> None:
    """Overwrite the lower triangle of `matrix[:size, :size]` with its Cholesky factor.

    A direction with no curvature gets a little, so that a step along it is long but finite.
    """
    for row in range(size):
        floor = 1e-12 * (1.0 + abs(matrix[row, row]))
        for column in range(row + 1):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= matrix[row, earlier] * matrix[column, earlier]
            if column < row:
                matrix[row, column] = rest / matrix[column, column]
            else:
                matrix[row, row] = math.sqrt(rest if rest > floor else floor)


@inner
def solve(factor: Floats, vector: Floats, size: int) -> None:
    """Overwrite `vector[:size]` with the solution of the factorised system."""
    for row in range(size):
        rest = vector[row]
        for column in range(row):
            rest -= factor[row, column] * vector[column]
        vector[row] = rest / factor[row, row]
    for row in range(size - 1, -1, -1):
        vector[row] /= factor[row, row]
        for column in range(row):
            vector[column] -= factor[row, column] * vector[row]
