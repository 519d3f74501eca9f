"""What flexible curves do with a second dimension in a very large sample. No table has persons."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from irtlib.arrays import Floats
from irtlib.diagnostics import q3
from irtlib.diagnostics.cross_validation import assign_folds
from irtlib.estimation import fit_gpc, refit
from irtlib.estimation.smooth import estimate_smooth
from irtlib.models import Model
from irtlib.responses import Responses

#: Without the penalty that keeps logits rising, a fit wanders on, so it is stopped too.
STAGES: dict[str, dict[str, Any]] = {
    "early": {"rounds": 2},
    "default": {},
    "free": {"rounds": 10, "rising": False},
}
_THETA = np.linspace(-3, 3, 61)


def ripple_tables(data: Responses, folds: int, seed: int) -> dict[str, pd.DataFrame]:
    """For each stage of fitting: its gain over the GPC, its scores' ranks, and its curves."""
    gpc = fit_gpc(data)
    models = {stage: estimate_smooth(data, **options) for stage, options in STAGES.items()}
    straight, early = (each.score(data)["theta"].to_numpy() for each in (gpc, models["early"]))
    second = second_dimension(models["early"], data, early)
    rows, curves = [], []
    for stage, model in models.items():
        theta = model.score(data)["theta"].to_numpy()
        follows = np.nan if stage == "early" else variance_explained(second, theta, early)
        shares = model.expected_scores(_THETA).div(data.codebook.sizes - 1)
        rows.append(
            {
                "stage": stage,
                "iterations": len(model.history),
                "converged": model.converged,
                "gain": model.log_likelihood(data) - gpc.log_likelihood(data),
                "held_out_gain": _held_out_gain(gpc, data, STAGES[stage], folds, seed),
                "spearman": scipy.stats.spearmanr(theta, straight)[0],
                "rises": count_rises(shares.to_numpy()).mean(),
                "follows_second": follows,
            }
        )
        curves.append(shares.iloc[:, ::3].round(3).reset_index().assign(stage=stage))
    return {"smooth_ripples": pd.DataFrame(rows), "smooth_curves": pd.concat(curves)}


def count_rises(curves: Floats) -> Floats:
    """How many separate steep stretches each column has; an S-shaped curve has one."""
    slopes = np.pad(np.abs(np.diff(curves, axis=0)), ((1, 1), (0, 0))).T
    peaks = (scipy.signal.find_peaks(each, prominence=each.max() / 5)[0] for each in slopes)
    return np.array([len(each) for each in peaks], dtype=float)


def second_dimension(model: Model, data: Responses, theta: Floats) -> Floats:
    """Each person's place on the first principal component of the model's residuals."""
    residuals = data.scores - model.expected_scores(theta).to_numpy()
    loadings = np.linalg.eigh(q3(model, data).to_numpy())[1][:, -1]
    return np.asarray(residuals / residuals.std(axis=0) @ loadings)


def variance_explained(second: Floats, theta: Floats, early: Floats) -> float:
    """The squared correlation of `theta` with `second` among persons of about equal `early` score.

    Bins remove any mere restretching of the scale, and the sign may differ from bin to bin.
    """
    table = pd.DataFrame({"second": second, "theta": theta, "early": early})
    squares = []
    for _, group in table.groupby(pd.qcut(early, 50, labels=False, duplicates="drop")):
        precision = np.linalg.inv(group.corr())  # gives the partial correlation
        squares.append(precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1]))
    return float(np.mean(squares))


def _held_out_gain(
    gpc: Model, data: Responses, options: dict[str, Any], folds: int, seed: int
) -> float:
    if not folds:
        return np.nan
    fold, gain = assign_folds(data.n_persons, folds, seed), 0.0
    for number in range(folds):
        training, held = data.take(fold != number), data.take(fold == number)
        gain += estimate_smooth(training, **options).log_likelihood(held)
        gain -= refit(gpc, training).log_likelihood(held)
    return gain
