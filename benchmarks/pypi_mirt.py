"""Times PyPI's mirt, in its own environment. It speaks as peers.R does."""

import sys
import time
import warnings
from functools import cache

import mirt
import numpy as np
import pandas as pd
from mirt.estimation.priors import BetaPrior

FOLDER = sys.argv[2]
FAMILIES = {
    "gpc": "GPCM",
    "pcm": "PCM",
    "graded": "GRM",
    "rasch": "1PL",
    "2pl": "2PL",
    "3pl": "3PL",
}


@cache
def read(name):
    return pd.read_csv(f"{FOLDER}/{name}.csv").fillna(-1).to_numpy(int)


def fit(data, family, errors=False, **options):
    if family == "3PL":
        options["priors"] = {"guessing": BetaPrior(5, 17)}
    return mirt.fit_mirt(data, family, n_quadpts=61, compute_standard_errors=errors, **options)


@cache
def model():
    return fit(read("scored"), "GPCM", max_iter=8)


def prepare(name):
    """The operation, with its inputs loaded; None if this package has no such thing."""
    verb, _, kind = name.partition(" ")
    if verb == "fit" and kind in FAMILIES:
        data = read("binary" if kind in ("rasch", "2pl", "3pl") else "scored")
        return lambda: fit(data, FAMILIES[kind]).log_likelihood
    if verb == "fit":
        return None
    data, fitted = read("scored"), model()
    if verb == "score" and kind != "command":
        return lambda: mirt.fscores(fitted, data, kind.upper())
    folds = np.arange(len(data)) % 10
    return {
        "standard errors": lambda: fit(
            data, "GPCM", errors=True, max_iter=1, start_values=fitted.model.parameters
        ),
        "simulate": lambda: mirt.simdata(fitted, len(data)),
        "s-x2": lambda: mirt.itemfit(fitted, data, ["S_X2"]),
        "infit and outfit": lambda: mirt.itemfit(fitted, data, ["infit", "outfit"]),
        "q3": lambda: mirt.Q3(fitted.model, data, mirt.fscores(fitted, data).theta),
        "person fit": lambda: mirt.personfit(fitted, data),
        "cross-validation": lambda: [fit(data[folds != fold], "GPCM") for fold in range(10)],
    }.get(name)


def say(*parts):
    print(*parts, sep="|", flush=True)


warnings.simplefilter("ignore")
say("version", mirt.__version__)
for name in sys.argv[3:]:
    if operation := prepare(name):
        say("start", name)
        times = []
        while len(times) < 20 and sum(times) < (1 if len(times) > 1 else 5):
            start = time.perf_counter()
            result = operation()
            times.append(time.perf_counter() - start)
            say("done", name, min(times), result if name.startswith("fit") else "nan")
        say("end", name)
