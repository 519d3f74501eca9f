"""Responses as row numbers into a table, several items at a time.

A person's log-likelihood is the sum of one table row an item. Neighbouring items are bundled, and
the sum is worked out once for each response pattern of a bundle, so that a person costs one
addition a bundle. Sixty right/wrong items become ten bundles. A missing response is one more
category, whose row is zero.
"""

import numpy as np
from numpy.typing import NDArray

from irtlib.arrays import Floats, Ints, Scores
from irtlib.compiled import kernel, map_in_threads, split_rows
from irtlib.compiled.lanes import WIDTH, load, splat, store
from irtlib.families import Layout

Rows = NDArray[np.int32]

_MOST_PATTERNS = 81  # more would push the bundled table out of the processor's cache
_PERSONS_PER_PATTERN = 24  # fewer would spend more on building the table than it saves


class Patterns:
    """`rows[person, bundle]` are the rows of a bundled table that make up each person's sum."""

    def __init__(self, scores: Scores, layout: Layout) -> None:
        persons, items = scores.shape
        self.layout = layout
        self.scores = scores
        gaps = scores.min(axis=0, initial=0) < 0
        self.complete = not gaps.any()
        self._radix = layout.sizes + gaps
        # An item's digit is worth `stride` rows of its bundle, which starts at row `start`.
        self._start, self._stride = np.empty((2, items), dtype=np.int64)
        most = min(_MOST_PATTERNS, persons // _PERSONS_PER_PATTERN)
        self.size = _plan(self._radix, most, self._start, self._stride)
        firsts = np.append(np.flatnonzero(self._stride == 1), items)
        self.rows: Rows = np.empty((persons, len(firsts) - 1), dtype=np.int32)
        plan = layout.sizes, firsts, self._start, self._stride
        map_in_threads(
            lambda part: _number(scores[part], *plan, self.rows[part]),
            split_rows(persons, 3 * items),
        )

    def bundle(self, table: Floats) -> Floats:
        """The bundled form of a table whose width is a multiple of 16."""
        bundled = aligned_zeros(self.size, table.shape[1])
        _bundle(table, self.layout.offsets, self._radix, self._start, self._stride, bundled)
        return bundled

    def unbundle(self, bundled: Floats) -> Floats:
        """Counts by item category from counts by pattern, which are overwritten."""
        counts = np.empty((self.layout.offsets[-1], bundled.shape[1]))
        _unbundle(bundled, self.layout.offsets, self._radix, self._start, self._stride, counts)
        return counts

    def sums(self, bundled: Floats, persons: slice = slice(None)) -> Floats:
        """For each person, the sum of the table's rows for their responses [person, column]."""
        rows = self.rows[persons]
        sums = np.empty((len(rows), bundled.shape[1]))
        _sum_rows(rows, bundled, sums)
        return sums

    def totals(self, values: Floats) -> Floats:
        """For each person, the sum of one number for each response; `values` is by table row."""
        bundled = self.bundle(np.repeat(values[:, None], WIDTH, axis=1))
        return self.pick(bundled, np.zeros(len(self.rows), dtype=np.int64))

    def pick(self, bundled: Floats, columns: Ints) -> Floats:
        """Each person's entry of `sums` in their own column."""
        totals = np.empty(len(self.rows))
        _sum_cells(self.rows, bundled, columns, totals)
        return totals

    def tally(self, groups: Ints, columns: int, weights: Floats | None = None) -> Floats:
        """Counts [table row, group] of each response, in `columns` groups (a multiple of 16)."""
        bundled = np.zeros((self.size, columns))
        _tally(self.rows, groups, np.ones(len(groups)) if weights is None else weights, bundled)
        return self.unbundle(bundled)

    def spread(self, weights: Floats, windows: Ints, persons: Ints, from_item: int) -> Floats:
        """Counts [table row, column] in which each of `persons` counts as their row of `weights`.

        A person's weights are read from column `windows[person, 0]` up to `windows[person, 1]`.
        Items before `from_item` may be skipped.
        """
        bundled = aligned_zeros(self.size, weights.shape[1])
        first_bundle = int(np.count_nonzero(self._stride[: from_item + 1] == 1)) - 1
        add_weights(self.rows, first_bundle, weights, windows, persons, bundled)
        return self.unbundle(bundled)

    def answered(self) -> Ints:
        """How many items each person answered."""
        if self.complete:
            return np.full(len(self.rows), len(self.layout.sizes))
        return self.totals(np.ones(self.layout.offsets[-1])).astype(np.int64)


def aligned_zeros(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(rows * columns + 8)
    skip = -buffer.__array_interface__["data"][0] % 64 // 8
    return buffer[skip : skip + rows * columns].reshape(rows, columns)


@kernel
def _plan(radix: Ints, most: int, start: Ints, stride: Ints) -> int:
    first_row, patterns = 0, 1
    for item in range(len(radix)):
        if patterns > 1 and patterns * radix[item] > most:
            first_row, patterns = first_row + patterns, 1
        start[item], stride[item] = first_row, patterns
        patterns *= radix[item]
    return first_row + patterns


@kernel
def _number(
    scores: Scores, sizes: Ints, firsts: Ints, start: Ints, stride: Ints, rows: Rows
) -> None:
    for person in range(len(scores)):
        for bundle in range(len(firsts) - 1):
            row = start[firsts[bundle]]
            for item in range(np.uint64(firsts[bundle]), np.uint64(firsts[bundle + 1])):
                score = np.int64(scores[person, item])
                row += stride[item] * (score + (score < 0) * (sizes[item] + 1))
            rows[person, bundle] = row


@kernel
def _bundle(
    table: Floats, offsets: Ints, radix: Ints, start: Ints, stride: Ints, bundled: Floats
) -> None:
    for item in range(len(radix)):
        size = offsets[item + 1] - offsets[item]
        # Digit 0 goes last, as it overwrites the rows that the others build on.
        for digit in range(radix[item] - 1, -1, -1):
            for q in range(0, table.shape[1], WIDTH):
                own = load(table, offsets[item] + digit, q) if digit < size else splat(0.0)
                for row in range(start[item], start[item] + stride[item]):
                    store(bundled, row + digit * stride[item], q, load(bundled, row, q) + own)


@kernel
def _unbundle(
    bundled: Floats, offsets: Ints, radix: Ints, start: Ints, stride: Ints, counts: Floats
) -> None:
    for item in range(len(radix) - 1, -1, -1):
        for digit in range(radix[item]):
            for q in range(0, counts.shape[1], WIDTH):
                summed = splat(0.0)
                for row in range(start[item], start[item] + stride[item]):
                    own = load(bundled, row + digit * stride[item], q)
                    summed = summed + own
                    if digit > 0:
                        store(bundled, row, q, load(bundled, row, q) + own)
                if offsets[item] + digit < offsets[item + 1]:
                    store(counts, offsets[item] + digit, q, summed)


@kernel
def _sum_rows(rows: Rows, bundled: Floats, sums: Floats) -> None:
    for person in range(len(rows)):
        for q in range(0, bundled.shape[1], WIDTH):
            summed = splat(0.0)
            for bundle in range(rows.shape[1]):
                summed = summed + load(bundled, rows[person, bundle], q)
            store(sums, person, q, summed)


@kernel
def _sum_cells(rows: Rows, bundled: Floats, columns: Ints, totals: Floats) -> None:
    for person in range(len(rows)):
        summed = 0.0
        for bundle in range(rows.shape[1]):
            summed += bundled[rows[person, bundle], columns[person]]
        totals[person] = summed


@kernel
def _tally(rows: Rows, groups: Ints, weights: Floats, bundled: Floats) -> None:
    for person in range(len(rows)):
        for bundle in range(rows.shape[1]):
            bundled[rows[person, bundle], groups[person]] += weights[person]


@kernel
def add_weights(
    rows: Rows, first_bundle: int, weights: Floats, windows: Ints, persons: Ints, bundled: Floats
) -> None:
    """Add each person's weights, within their window, to the counts of their patterns."""
    for person in persons:
        for q in range(windows[person, 0], windows[person, 1], WIDTH):
            weight = load(weights, person, q)
            for bundle in range(first_bundle, rows.shape[1]):
                row = rows[person, bundle]
                store(bundled, row, q, load(bundled, row, q) + weight)
