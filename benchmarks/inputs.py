"""The tests to time. Simulated ones follow no fitted model exactly, as real ones don't."""

from dataclasses import dataclass

import numpy as np

import irtlib

REAL = ("nat2018", "sat2014", "sat2022_verbal")
#: Persons, items and the share of cells that is missing.
SIMULATED = {
    "300x10": (300, 10, 0.0),
    "5000x40": (5000, 40, 0.0),
    "100000x100": (100_000, 100, 0.0),
    "2000x1000": (2000, 1000, 0.0),
    "10000x100-missing": (10_000, 100, 0.8),
}
THESIS = "2000x40"  # right/wrong items only, for the residual test
NAMES = (*REAL, *SIMULATED, THESIS)


@dataclass(frozen=True)
class Inputs:
    """Rasch, 2PL and 3PL are timed on `binary`, and everything else on `scored`."""

    scored: irtlib.Responses | None
    binary: irtlib.Responses | None


def load(name: str) -> Inputs:
    if name == THESIS:
        return Inputs(None, simulate(2000, 40).binary)
    if name in SIMULATED:
        return simulate(*SIMULATED[name])
    data = irtlib.load_dataset(name)
    data = data.take((data.scores >= 0).any(axis=1))  # R's mirt refuses empty rows
    return Inputs(None, data) if name.startswith("sat2022") else Inputs(data, None)


def simulate(persons: int, items: int, missing: float = 0.0) -> Inputs:
    """Graded items with two to four categories, and 3PL items."""
    rng = np.random.default_rng(2027)
    a, b, steps = rng.lognormal(0.3, 0.25, items), rng.normal(0, 0.8, items), np.arange(items) % 3
    later = {f"b{k + 1}": np.where(steps >= k, b + k - steps / 2, np.nan) for k in (1, 2)}
    models = (
        irtlib.model_from_parameters("graded", {"a": a, "b1": b - steps / 2, **later}),
        irtlib.model_from_parameters("3pl", {"a": a, "b": b, "c": rng.beta(5, 20, items)}),
    )
    tests = [model.simulate(persons, rng) for model in models]
    if missing:
        unseen = rng.random((persons, items)) < missing
        tests = [irtlib.Responses(np.where(unseen, -1, t.scores), t.codebook) for t in tests]
    return Inputs(*tests)
