"""What a model says about sum scores: Lord and Wingersky's recursion, leaving out each item."""

import numpy as np

from irtlib.arrays import Floats, Ints
from irtlib.compiled import kernel, map_in_threads, split_rows
from irtlib.families import Layout

_NEGLIGIBLE = 1e-16


def joint_with_sum(layout: Layout, chances: Floats, weights: Floats) -> Floats:
    """P(item score, sum score) as [table row, sum score].

    `chances` [table row, node] are integrated over ability with `weights`.
    """
    items, top = len(layout.sizes), int((layout.sizes - 1).sum())
    kept = weights > _NEGLIGIBLE * 1e4
    by_node, weights = np.ascontiguousarray(chances[:, kept].T), weights[kept]
    joint = np.zeros((len(chances), top + 1))
    map_in_threads(
        lambda part: _joint(by_node, weights, layout.offsets, part.start, part.stop, joint),
        split_rows(items, 10 * top * len(weights)),
    )
    return joint


@kernel
def _joint(
    chances: Floats, weights: Floats, offsets: Ints, first: int, stop: int, joint: Floats
) -> None:
    """Halving gives all the leave-one-out distributions in n log n steps, where n^2 is usual.

    `outside[level]` is the distribution of the sum of the items outside the current item's block
    of 2^level. Only its part from `low[level]` up to `high[level]` is more than negligible.
    """
    items, levels = len(offsets) - 1, 1
    while 1 << (levels - 1) < items:
        levels += 1
    outside, spare = np.empty((levels, joint.shape[1])), np.empty((2, joint.shape[1]))
    low, high = np.zeros(levels, np.int64), np.ones(levels, np.int64)
    for node in range(len(weights)):
        outside[-1, 0] = weights[node]
        for item in range(first, stop):
            for level in range(levels - 2, -1, -1):
                if item != first and item % (1 << level):
                    continue
                start, end, now = low[level + 1], high[level + 1], outside[level + 1]
                sibling = ((item >> level) ^ 1) << level
                for other in range(sibling, min(items, sibling + (1 << level))):
                    own = chances[node, offsets[other] : offsets[other + 1]]
                    after = spare[other % 2]
                    after[start : end + len(own) - 1] = 0.0
                    for score in range(len(own)):
                        _add(after[start + score : end + score], own[score], now[start:end])
                    now, end = after, end + len(own) - 1
                    while now[start] < _NEGLIGIBLE * weights[node]:
                        start += 1
                    while now[end - 1] < _NEGLIGIBLE * weights[node]:
                        end -= 1
                outside[level, start:end] = 0.0
                _add(outside[level, start:end], 1.0, now[start:end])
                low[level], high[level] = start, end
            for score in range(offsets[item + 1] - offsets[item]):
                row = offsets[item] + score
                shifted = joint[row, low[0] + score : high[0] + score]
                _add(shifted, chances[node, row], outside[0, low[0] : high[0]])


@kernel
def _add(target: Floats, factor: float, source: Floats) -> None:
    for place in range(len(source)):
        target[place] += factor * source[place]
