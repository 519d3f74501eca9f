import math
import zlib
from base64 import b64decode

import numpy as np
import pytest

from irtlib.publishing.selfcheck import seal, verdict

KEY = seal(1.2345, 0.01, "Use the table.", {"That is the mean.": 0.8})


@pytest.mark.parametrize(
    ("given", "reply"),
    [
        (1.23, "Correct."),
        (np.array([1.24]), "Correct."),
        (1.255, "Close: did you round on the way? Use the table."),
        (0.8, "Not yet. That is the mean."),
        (-1.23, "Not yet. Check the sign."),
        (1.2345 * math.log(2), "Not yet. Check the base of your logarithm."),
        (7, "Not yet. Use the table."),
        (None, "Not answered yet: put your number in place of None."),
        ("1.23", "The answer is one finite number."),
        (math.nan, "The answer is one finite number."),
    ],
)
def test_replies(given, reply):
    assert verdict(given, KEY) == reply


def test_the_tolerance_is_kept_on_both_sides():
    rng = np.random.default_rng(0)
    for value, tolerance in zip(rng.normal(0, 50, 50), 10 ** rng.uniform(-4, 1, 50), strict=True):
        key = seal(value, tolerance, "", {})
        for side in (-tolerance, tolerance):
            assert verdict(value + 0.999 * side, key) == "Correct."
            assert verdict(value + 1.11 * side, key) != "Correct."


def test_the_key_does_not_hold_the_answer():
    assert b"1.23" not in zlib.decompress(b64decode(KEY))
