"""Responses as row numbers into a table, several items at a time.

A person's log-likelihood is the sum of one table row an item. Neighbouring items are bundled, and
the sum is worked out once for each response pattern of a bundle, so that a person costs one
addition a bundle. Sixty right/wrong items become ten bundles. A missing response is one more
category, whose row is zero, and a bundle with no response is skipped.

A bundled table is cut into blocks of 16 columns, [block, pattern, 16]. Kernels take many persons
through one block before the next, so that the block stays in the processor's cache.
"""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from irtlib.arrays import Floats, Ints, Scores
from irtlib.compiled import aligned_empty, kernel, map_in_threads, split_rows
from irtlib.compiled.lanes import WIDTH, load, splat, store
from irtlib.families import Layout

#: For each person, how many rows of a bundled table make up their sum, and then those rows.
Rows = NDArray[np.uint32]

_MOST_PATTERNS = 81
_PERSONS_PER_PATTERN = 24  # fewer would spend more on building the table than it saves
_PATTERNS_IN_CACHE = 4000  # half a megabyte a block


class Patterns:
    """A response matrix, ready to be summed over any table with this `layout`."""

    def __init__(self, scores: Scores, layout: Layout) -> None:
        persons, items = scores.shape
        self.layout = layout
        self.scores = scores
        self._workspaces: dict[Hashable, Floats] = {}
        most = min(_MOST_PATTERNS, persons // _PERSONS_PER_PATTERN)
        self._plan = np.empty((4, items + 1), dtype=np.int64)
        self.size, self.bundles, self.complete = _plan(scores, layout.offsets, most, self._plan)
        self.rows: Rows = np.empty((persons, 1 + self.bundles), dtype=np.uint32)
        #: How many items each person answered.
        self.answered: Ints = np.empty(persons, dtype=np.int64)
        map_in_threads(
            lambda p: _number(scores[p], self._plan, self.rows[p], self.answered[p]),
            split_rows(persons, 3 * items),
        )

    def bundle(self, table: Floats, out: Floats | None = None) -> Floats:
        """The bundled form of a table whose width is a multiple of 16."""
        bundled = self._allocate(table.shape[1]) if out is None else out
        _bundle(table, self._plan, bundled)
        return bundled

    def zeros(self, columns: int) -> Floats:
        """A bundled table to count in."""
        bundled = self._allocate(columns)
        bundled.fill(0.0)
        return bundled

    def workspace(self, purpose: Hashable, columns: int) -> Floats:
        """Room for a bundled table, which the next call for the same `purpose` takes back.

        Asking the system for fresh memory at every iteration would take as long as the E-step.
        """
        room = self._workspaces.get(purpose)
        if room is None or len(room) * WIDTH != columns:
            room = self._workspaces[purpose] = self._allocate(columns)
        return room

    def _allocate(self, columns: int) -> Floats:
        blocks = columns // WIDTH
        return aligned_empty(blocks * self.size, WIDTH).reshape(blocks, self.size, WIDTH)

    def unbundle(self, bundled: Floats) -> Floats:
        """Counts by item category from counts by pattern, which are overwritten."""
        return _unbundle(bundled, self._plan)

    def sums(self, bundled: Floats, persons: slice = slice(None)) -> Floats:
        """For each person, the sum of the table's rows for their responses [person, column]."""
        rows = self.rows[persons]
        sums = np.empty((len(rows), WIDTH * len(bundled)))
        sum_rows(rows, bundled, whole_windows(len(rows), len(bundled)), sums)
        return sums

    def block_sums(self, bundled: Floats, persons: slice, blocks: Ints) -> Floats:
        """`sums` in each person's own one of the `blocks` [person, 16]."""
        sums = np.empty((len(blocks), len(bundled), WIDTH))
        windows = np.column_stack([blocks, blocks + 1])
        sum_rows(self.rows[persons], bundled, windows, sums.reshape(-1, len(bundled) * WIDTH))
        return sums[np.arange(len(blocks)), blocks]

    def add(self, weights: Floats, persons: slice, bundled: Floats) -> None:
        """Count each person's responses as their row of `weights` [person, column]."""
        rows = self.rows[persons]
        add_weights(rows, weights, whole_windows(len(rows), len(bundled)), bundled)

    def totals(self, values: Floats) -> Floats:
        """For each person, the sum of one number for each response; `values` is by table row."""
        bundled = self.bundle(values[:, None].repeat(WIDTH, axis=1))
        return self.pick(bundled, np.zeros(len(self.rows), dtype=np.int64))

    def pick(self, bundled: Floats, columns: Ints) -> Floats:
        """Each person's entry of `sums` in their own column."""
        totals = np.empty(len(self.rows))
        _sum_cells(self.rows, bundled, columns, totals)
        return totals

    def tally(self, groups: Ints, columns: int, weights: Floats | None = None) -> Floats:
        """Counts [table row, group] of each response, in `columns` groups (a multiple of 16)."""
        bundled = self.zeros(columns)
        _tally(self.rows, groups, np.ones(len(groups)) if weights is None else weights, bundled)
        return self.unbundle(bundled)


@kernel
def _plan(scores: Scores, offsets: Ints, most: int, plan: Ints) -> tuple[int, int, bool]:
    """Give each item a digit with `radix` values, worth `stride` rows of the bundle at `start`.

    Returns the number of patterns, the number of bundles, and whether no response is missing.
    """
    items = scores.shape[1]
    gaps = np.zeros(items, dtype=np.int8)
    for person in range(len(scores)):
        for item in range(items):
            gaps[item] |= scores[person, item]  # only a missing response sets the sign
    radix, start, stride = plan[1], plan[2], plan[3]
    complete = True
    for item in range(items):
        plan[0, item] = offsets[item]
        radix[item] = offsets[item + 1] - offsets[item] + (gaps[item] < 0)
        complete &= gaps[item] >= 0
    plan[0, items], stride[items] = offsets[items], 1
    while True:
        first_row, patterns, bundles = 0, 1, 0
        for item in range(items):
            if patterns > 1 and patterns * radix[item] > most:
                first_row, patterns = first_row + patterns, 1
            start[item], stride[item] = first_row, patterns
            bundles += patterns == 1
            patterns *= radix[item]
        if first_row + patterns <= _PATTERNS_IN_CACHE or bundles == items:
            return first_row + patterns, bundles, complete
        most = most * 3 // 4


@kernel
def _number(scores: Scores, plan: Ints, rows: Rows, answered: Ints) -> None:
    offsets, start, stride = plan[0], plan[2], plan[3]
    items = scores.shape[1]
    for person in range(len(scores)):
        count = row = given = before = 0
        for item in range(items):
            score = np.int64(scores[person, item])
            # A missing response becomes the item's last digit, without a branch to guess.
            row += stride[item] * (score + (score >> 63 & offsets[item + 1] - offsets[item] + 1))
            given += int(score >= 0)
            if stride[item + 1] == 1:
                rows[person, np.uint64(count + 1)] = start[item] + row
                count += given > before
                row, before = 0, given
        rows[person, 0], answered[person] = count, given


@kernel
def _bundle(table: Floats, plan: Ints, bundled: Floats) -> None:
    offsets, radix, start, stride = plan[0], plan[1], plan[2], plan[3]
    for block in range(len(bundled)):
        patterns = bundled[block]
        for item in range(len(offsets) - 1):
            if stride[item] == 1:
                store(patterns, start[item], 0, splat(0.0))
            # Digit 0 goes last, as it overwrites the rows that the others build on.
            for digit in range(radix[item] - 1, -1, -1):
                given = offsets[item] + digit < offsets[item + 1]
                own = load(table, offsets[item] + digit, block * WIDTH) if given else splat(0.0)
                for row in range(start[item], start[item] + stride[item]):
                    store(patterns, row + digit * stride[item], 0, load(patterns, row, 0) + own)


@kernel
def _unbundle(bundled: Floats, plan: Ints) -> Floats:
    offsets, radix, start, stride = plan[0], plan[1], plan[2], plan[3]
    counts = aligned_empty(offsets[-1], WIDTH * len(bundled))
    for block in range(len(bundled)):
        patterns = bundled[block]
        for item in range(len(offsets) - 2, -1, -1):
            for digit in range(radix[item]):
                summed = splat(0.0)
                for row in range(start[item], start[item] + stride[item]):
                    own = load(patterns, row + digit * stride[item], 0)
                    summed = summed + own
                    if digit > 0:
                        store(patterns, row, 0, load(patterns, row, 0) + own)
                if offsets[item] + digit < offsets[item + 1]:
                    store(counts, offsets[item] + digit, block * WIDTH, summed)
    return counts


@kernel
def whole_windows(persons: int, blocks: int) -> Ints:
    """A window is a person's first block and the one after their last. These leave none out."""
    windows = np.empty((persons, 2), dtype=np.int64)
    for person in range(persons):
        windows[person, 0], windows[person, 1] = 0, blocks
    return windows


@kernel
def _within(windows: Ints, block: int, persons: NDArray[np.uint64]) -> int:
    """List the `persons` whose window holds `block`, and count them. It has no branch to guess."""
    count = 0
    for person in range(len(persons)):
        persons[np.uint64(count)] = person
        count += (windows[person, 0] <= block) & (block < windows[person, 1])
    return count


@kernel
def sum_rows(rows: Rows, bundled: Floats, windows: Ints, sums: Floats) -> None:
    """Sum each person's rows, within their window."""
    persons = np.empty(len(rows), dtype=np.uint64)
    for block in range(len(bundled)):
        patterns = bundled[block]
        for place in range(_within(windows, block, persons)):
            person, summed = persons[place], splat(0.0)
            for k in range(np.uint64(1), np.uint64(rows[person, 0] + 1)):
                summed = summed + load(patterns, rows[person, k], 0)
            store(sums, person, block * WIDTH, summed)


@kernel
def add_weights(rows: Rows, weights: Floats, windows: Ints, bundled: Floats) -> None:
    """Add each person's weights, within their window, to the counts of their patterns."""
    persons = np.empty(len(rows), dtype=np.uint64)
    for block in range(len(bundled)):
        patterns = bundled[block]
        for place in range(_within(windows, block, persons)):
            person = persons[place]
            weight = load(weights, person, block * WIDTH)
            for k in range(np.uint64(1), np.uint64(rows[person, 0] + 1)):
                row = rows[person, k]
                store(patterns, row, 0, load(patterns, row, 0) + weight)


@kernel
def _sum_cells(rows: Rows, bundled: Floats, columns: Ints, totals: Floats) -> None:
    for person in range(len(rows)):
        block, lane, summed = columns[person] // WIDTH, columns[person] % WIDTH, 0.0
        for k in range(np.uint64(1), np.uint64(rows[person, 0] + 1)):
            summed += bundled[block, rows[person, k], lane]
        totals[person] = summed


@kernel
def _tally(rows: Rows, groups: Ints, weights: Floats, bundled: Floats) -> None:
    for person in range(len(rows)):
        block, lane = groups[person] // WIDTH, groups[person] % WIDTH
        for k in range(np.uint64(1), np.uint64(rows[person, 0] + 1)):
            bundled[block, rows[person, k], lane] += weights[person]
